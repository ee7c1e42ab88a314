import { badSetting, type Given, type GivenSettings } from './given.js';
import type { SettingName } from './names.js';

const ENTRY = /^([\w.$]+)\s+(?:required|requisite|sufficient|optional)\b\s*/i;
const OPTION = /([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))\s*/y;

const MECHANISMS: Readonly<Record<string, string>> = {
  PlainLoginModule: 'PLAIN',
  ScramLoginModule: 'SCRAM',
  OAuthBearerLoginModule: 'OAUTHBEARER',
  IAMLoginModule: 'AWS_MSK_IAM',
  Krb5LoginModule: 'GSSAPI',
};

/** By option name in lower case. Those with dots are Strimzi's. */
const SETTINGS = new Map<string, SettingName>([
  ['username', 'username'],
  ['password', 'password'],
  ['clientid', 'oauthClientId'],
  ['clientsecret', 'oauthClientSecret'],
  ['scope', 'oauthScope'],
  ['oauth.client.id', 'oauthClientId'],
  ['oauth.client.secret', 'oauthClientSecret'],
  ['oauth.scope', 'oauthScope'],
  ['oauth.token.endpoint.uri', 'tokenUrl'],
  ['oauth.access.token', 'token'],
]);

/** The settings that a JAAS line stands for. */
export function expandJaas(jaas: Given): GivenSettings {
  const unreadable = badSetting(
    `${jaas.place} must read like: LoginModule required username="…" password="…"; ` +
      'Check its quotes, and that each line but its last ends in a backslash.',
  );
  const entry = ENTRY.exec(jaas.value);
  if (!entry) throw unreadable;
  const settings: GivenSettings = {};
  const mechanism = MECHANISMS[entry[1].slice(entry[1].lastIndexOf('.') + 1)];
  if (mechanism) settings.mechanism = { ...jaas, value: mechanism };

  const extensions: string[] = [];
  let end = entry[0].length;
  OPTION.lastIndex = end;
  for (let option = OPTION.exec(jaas.value); option; option = OPTION.exec(jaas.value)) {
    end = OPTION.lastIndex;
    const [, name, double, single, bare] = option;
    const value = bare ?? (double ?? single).replace(/\\(.)/g, '$1');
    const setting = SETTINGS.get(name.toLowerCase());
    if (setting) settings[setting] = { ...jaas, value };
    else if (name.startsWith('extension_')) extensions.push(`${name.slice('extension_'.length)}=${value}`);
  }
  if (!/^;?$/.test(jaas.value.slice(end))) throw unreadable;
  if (extensions.length > 0) settings.oauthExtensions = { ...jaas, value: extensions.join(',') };
  return settings;
}
