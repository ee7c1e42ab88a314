import { SASL_MECHANISMS, type SaslOptions, type Secret } from '../options.js';
import { badSetting, type Given, type GivenSettings, strongest } from './given.js';
import { tokenFromCommand, tokenFromUrl } from './tokens.js';

export const SASL_SETTINGS = ['mechanism', 'username', 'password', 'token', 'tokenCommand', 'tokenUrl'] as const;

function tokenFrom(settings: GivenSettings): Secret | undefined {
  const { token, tokenCommand, tokenUrl } = settings;
  const source = strongest(token, tokenCommand, tokenUrl);
  if (!source || source === token) return source?.value;
  return source === tokenCommand ? tokenFromCommand(source) : tokenFromUrl(source, settings);
}

function readExtensions({ value, place }: Given): Record<string, string> {
  return Object.fromEntries(
    value.split(',').map((pair) => {
      const [, name, text] = /^\s*([A-Za-z]+)\s*=\s*(.*?)\s*$/.exec(pair) ?? [];
      if (!name) throw badSetting(`${place} must list extensions like logicalCluster=lkc-1,identityPoolId=pool-1.`);
      return [name, text];
    }),
  );
}

function readMechanism({ value, place }: Given): SaslOptions['mechanism'] {
  const name = value.toLowerCase().replaceAll('_', '-');
  // The same brokers take an IAM signature as a bearer token.
  if (name === 'aws-msk-iam') return 'oauthbearer';
  if (name === 'scram')
    throw badSetting(`${place} asks for SCRAM. Set sasl.mechanism to SCRAM-SHA-256 or SCRAM-SHA-512.`);
  const mechanism = SASL_MECHANISMS.find((known) => known === name);
  if (mechanism) return mechanism;
  throw badSetting(`${place} is "${value}". keylane supports ${SASL_MECHANISMS.join(', ').toUpperCase()}.`);
}

export function saslFrom(settings: GivenSettings): SaslOptions {
  const { username, password, oauthExtensions } = settings;
  const hasToken = settings.token ?? settings.tokenCommand ?? settings.tokenUrl;
  const mechanism = settings.mechanism ? readMechanism(settings.mechanism) : hasToken ? 'oauthbearer' : 'plain';
  if (mechanism === 'oauthbearer') {
    const token = tokenFrom(settings);
    if (token) return { mechanism, token, extensions: oauthExtensions && readExtensions(oauthExtensions) };
    throw badSetting(
      `${settings.mechanism?.place} asks for a login by token. Set KAFKA_SASL_TOKEN_COMMAND to a command that ` +
        'prints one, or set KAFKA_SASL_TOKEN or sasl.oauthbearer.token.endpoint.url.',
    );
  }
  if (username && password) return { mechanism, username: username.value, password: password.value };
  const [what, variable] = username ? ['password', 'KAFKA_SASL_PASSWORD'] : ['user name', 'KAFKA_SASL_USERNAME'];
  throw badSetting(
    `The ${mechanism.toUpperCase()} login has no ${what}. Set ${variable}, or give it in sasl.jaas.config.`,
  );
}
