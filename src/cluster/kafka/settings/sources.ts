import { type Pair, parseLines } from 'dot-properties';
import { nearest } from '../../../nearest.js';
import { badSetting, type Given, type GivenSettings, Rank, readNamedFile } from './given.js';
import { expandJaas } from './jaas.js';
import { environmentName, PROPERTY_NAMES, type SettingName } from './names.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** Only librdkafka's files have these, and there a backslash escapes nothing. */
const LITERAL = /^(sasl\.(username|password|oauthbearer\.client\.secret)|ssl\.(ca|certificate|key)\.location)$/;

function collect(find: (property: string) => Given | undefined): GivenSettings {
  const settings: GivenSettings = {};
  for (const name of Object.keys(PROPERTY_NAMES) as SettingName[]) {
    const found = PROPERTY_NAMES[name].map(find);
    // Java turns the host name check off with an empty value.
    const given = found.find((given) => given && (given.value !== '' || name === 'hostCheck'));
    if (given) settings[name] = given;
  }
  return settings.jaas ? { ...expandJaas(settings.jaas), ...settings } : settings;
}

export function fromEnvironment(environment: Environment): GivenSettings {
  return collect((property) => {
    const place = environmentName(property);
    const value = environment[place]?.trim();
    return value ? { value, place, rank: Rank.environment } : undefined;
  });
}

/** Kafka's `config.providers` put secrets from elsewhere in place of `${provider:name}`. */
function fillIn(value: string, place: string, environment: Environment): string {
  return value.replace(/\$\{(\w+):([^}]*)\}/g, (_, provider: string, name: string) => {
    if (provider !== 'env') throw badSetting(`${place} uses the provider "${provider}", and only "env" is supported.`);
    const found = environment[name];
    if (found === undefined) throw badSetting(`${place} uses the variable ${name}, which is not set.`);
    return found;
  });
}

export async function fromFile(file: Pick<Given, 'value' | 'place'>, environment: Environment): Promise<GivenSettings> {
  const text = new TextDecoder().decode(await readNamedFile(file));
  const properties = new Map<string, string>();
  for (const { key, value, range } of parseLines(text, true).filter((line): line is Required<Pair> => 'key' in line)) {
    const name = key.toLowerCase();
    properties.set(name, (LITERAL.test(name) ? text.slice(range[2], range[3]) : value).trim());
  }
  // Ignored like any other unknown name, this one would leave the connection in the clear.
  const misspelt = [...properties.keys()].find((name) => name.includes('.') && nearest(name, PROPERTY_NAMES.protocol));
  if (misspelt && !properties.has('security.protocol')) {
    throw badSetting(`${file.value} has "${misspelt}". Did you mean security.protocol?`);
  }
  if (properties.has('sasl.token.command')) {
    throw badSetting(
      `${file.value} has sasl.token.command, but a file may not run commands. Set KAFKA_SASL_TOKEN_COMMAND.`,
    );
  }
  const settings = collect((property) => {
    const [value, place] = [properties.get(property), `${property} in ${file.value}`];
    if (value === undefined) return undefined;
    const filled = properties.has('config.providers') ? fillIn(value, place, environment) : value;
    return { value: filled, place, rank: Rank.file };
  });
  if (Object.keys(settings).length > 0) return settings;
  throw badSetting(
    `${file.value} has no connection setting. It should be UTF-8, with lines like bootstrap.servers=host:9092.`,
  );
}
