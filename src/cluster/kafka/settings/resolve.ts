import { KeylaneError } from '../../../errors.js';
import type { ConnectOptions } from '../options.js';
import { TLS_SETTINGS, tlsFrom } from './certificates.js';
import { badSetting, type Given, type GivenSettings } from './given.js';
import { SASL_SETTINGS, saslFrom } from './login.js';
import { FILE_VARIABLE, type SettingName } from './names.js';
import { type Environment, fromEnvironment, fromFile } from './sources.js';

export interface SettingSources {
  readonly environment: Environment;
  readonly file?: Pick<Given, 'value' | 'place'>;
  readonly flags?: GivenSettings;
  readonly forceTls?: boolean;
}

function readProtocol({ value, place }: Given): { hasTls: boolean; hasSasl: boolean } {
  const [, sasl, transport] = /^(sasl[_-])?(plaintext|ssl)$/i.exec(value) ?? [];
  if (!transport) throw badSetting(`${place} is "${value}". Use PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.`);
  return { hasTls: transport.toLowerCase() === 'ssl', hasSasl: sasl !== undefined };
}

/** Flags win over the file, and the file over the environment, setting by setting. */
export async function resolveSettings({ environment, file, flags, forceTls }: SettingSources): Promise<ConnectOptions> {
  const usualFile = environment[FILE_VARIABLE];
  const named = file ?? (usualFile ? { value: usualFile, place: FILE_VARIABLE } : undefined);
  const settings = { ...fromEnvironment(environment), ...(named && (await fromFile(named, environment))), ...flags };
  const { brokers, clientId, protocol } = settings;
  if (!brokers) {
    const remedy = named ? `Add bootstrap.servers to ${named.value}` : flags && 'Give --brokers host:port';
    const message = `No cluster is named. ${remedy ? `${remedy}, or set` : 'Set'} KAFKA_BROKERS.`;
    throw new KeylaneError(message, { code: 'NO_BROKERS' });
  }
  // As in other clients, a protocol switches off the settings beside it. It does not overrule a higher source.
  const isImplied = (names: readonly SettingName[]): boolean =>
    names.some((name) => (settings[name]?.rank ?? -1) > (protocol?.rank ?? -1));
  const { hasTls, hasSasl } = protocol ? readProtocol(protocol) : { hasTls: false, hasSasl: false };
  const wantsTls = forceTls || hasTls || isImplied(TLS_SETTINGS) || /ssl:\/\//i.test(brokers.value);
  return {
    brokers: brokers.value,
    clientId: clientId?.value,
    tls: wantsTls ? await tlsFrom(settings) : undefined,
    sasl: hasSasl || isImplied(SASL_SETTINGS) ? saslFrom(settings) : undefined,
  };
}
