import type { ConnectionOptions as TlsOptions } from 'node:tls';
import { KeylaneError } from '../../errors.js';
import { checkDuration, checkText, invalidOption } from '../../option-checks.js';

/** A function is called for every login, so it can hand out a renewed secret. */
export type Secret = string | (() => string | Promise<string>);

export type SaslOptions =
  | {
      readonly mechanism: 'plain' | 'scram-sha-256' | 'scram-sha-512';
      readonly username: string;
      readonly password: Secret;
    }
  | {
      readonly mechanism: 'oauthbearer';
      readonly token: Secret;
      readonly extensions?: Readonly<Record<string, string>>;
    };

export interface ConnectOptions {
  /** `host:port` of one or more brokers, as a list or separated by commas. The rest of the cluster is discovered. */
  readonly brokers: readonly string[] | string;
  /** Shown in broker logs and quotas. Default `keylane`. */
  readonly clientId?: string;
  /** `true` trusts the system's authorities. An object goes to `tls.connect`: `ca`, and `cert` and `key` for mutual TLS. */
  readonly tls?: boolean | TlsOptions;
  readonly sasl?: SaslOptions;
  /** For opening one connection, login included. Default 5,000. */
  readonly connectTimeoutMs?: number;
  /** How long a broker may stay silent, beyond any wait that the request asks for. Default 10,000. */
  readonly requestTimeoutMs?: number;
  /** How long the cluster's own methods, such as `createTopic`, retry passing faults. Default 30,000. */
  readonly retryForMs?: number;
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

export interface Settings {
  readonly seeds: readonly Address[];
  readonly clientId: string;
  readonly tls: TlsOptions | undefined;
  readonly sasl: SaslOptions | undefined;
  readonly connectTimeoutMs: number;
  readonly requestTimeoutMs: number;
  readonly retryForMs: number;
}

const OPTION_NAMES = ['brokers', 'clientId', 'tls', 'sasl', 'connectTimeoutMs', 'requestTimeoutMs', 'retryForMs'];
export const SASL_MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'] as const;
const DEFAULT_PORT = 9092;

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

const refuse = (message: string): KeylaneError => new KeylaneError(message, { code: 'INVALID_OPTION' });

function parseAddress(text: string, secured: Pick<ConnectOptions, 'tls'>): Address {
  if (text.includes('@')) throw refuse('A broker address cannot hold a user or password. Give them as SASL settings.');
  const match = /^(?:(\w+):\/\/)?(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?\/?$/i.exec(text);
  const port = Number(match?.[4] ?? DEFAULT_PORT);
  if (!match || port < 1 || port > 65_535) throw invalidOption('Each broker', 'host:port', text);
  if (/ssl$/i.test(match[1] ?? '') && !secured.tls) throw refuse(`${text} is a TLS address. Turn TLS on.`);
  return { host: match[2] ?? match[3], port };
}

/** Unlike other checks, these never show the value: it may be a secret. */
function checkSasl(sasl: SaslOptions): SaslOptions {
  const mechanism = SASL_MECHANISMS.find((name) => name === String(sasl.mechanism).toLowerCase());
  if (!mechanism) throw invalidOption('sasl.mechanism', `one of ${SASL_MECHANISMS.join(', ')}`, sasl.mechanism);
  for (const name of mechanism === 'oauthbearer' ? ['token'] : ['username', 'password']) {
    const value: unknown = Reflect.get(sasl, name);
    if (!value || (typeof value !== 'string' && typeof value !== 'function')) {
      throw refuse(`SASL ${mechanism} needs a ${name}, and sasl.${name} is empty or not text.`);
    }
  }
  return { ...sasl, mechanism } as SaslOptions;
}

export function checkConnectOptions(options: ConnectOptions): Settings {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw refuse("connect takes an object, like { brokers: ['localhost:9092'] }.");
  }
  // A misspelt `tls`, ignored, would send passwords and records in the clear.
  const unknown = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (unknown === 'ssl') throw refuse('connect has no option "ssl". Name it "tls".');
  if (unknown) throw refuse(`connect has no option "${unknown}". It has ${OPTION_NAMES.join(', ')}.`);

  const { brokers, tls, sasl } = options;
  if (tls && tls !== true && typeof tls !== 'object') throw refuse('tls must be true, false or an object.');
  const listed = [brokers ?? []].flat().flatMap((entry) => String(entry).split(/[\s,]+/));
  const seeds = listed.filter(Boolean).map((text) => parseAddress(text, options));
  if (seeds.length === 0) throw invalidOption('brokers', "a list like ['localhost:9092']", brokers);
  return {
    seeds,
    clientId: checkText('clientId', options.clientId ?? 'keylane'),
    tls: tls === true ? {} : tls || undefined,
    sasl: sasl ? checkSasl(sasl) : undefined,
    connectTimeoutMs: checkDuration('connectTimeoutMs', options.connectTimeoutMs ?? 5000, 1),
    requestTimeoutMs: checkDuration('requestTimeoutMs', options.requestTimeoutMs ?? 10_000, 1),
    retryForMs: checkDuration('retryForMs', options.retryForMs ?? 30_000),
  };
}
