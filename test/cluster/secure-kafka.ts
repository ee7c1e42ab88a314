import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import {
  AclOperations,
  AclPermissionTypes,
  createAclsV1,
  ResourcePatternTypes,
  ResourceTypes,
} from '@platformatic/kafka';
import { startKafka } from '../../scripts/kafka/local-kafka.js';
import { freePorts } from '../../scripts/kafka/ports.js';
import { Brokers } from '../../src/cluster/kafka/brokers.js';
import { checkConnectOptions } from '../../src/cluster/kafka/options.js';

export const PASSWORD = 'open-s3same';
const MODULES = 'org.apache.kafka.common.security';

/** An unsigned token, which a broker's default validator takes. */
export function tokenFor(user: string, lifeMs = 600_000): string {
  const claims = { sub: user, iat: Date.now() / 1000 - 60, exp: (Date.now() + lifeMs) / 1000 };
  return `${[{ alg: 'none' }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

async function makeCertificates(cwd: string) {
  const run = (line: string) => promisify(execFile)(line.split(' ')[0], line.split(' ').slice(1), { cwd });
  const make = (name: string, more: string) =>
    run(`openssl req -x509 -nodes -days 2 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem -newkey ${more}`);
  const curve = 'ec -pkeyopt ec_paramgen_curve:P-256';
  const signed = '-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
  await make('ca', curve);
  await make('stranger', curve);
  await make('broker', `${curve} ${signed} -addext subjectAltName=IP:127.0.0.1`);
  await make('admin', `rsa:2048 ${signed}`);
  await run(`openssl pkcs8 -topk8 -in admin.key -out locked.key -passout pass:${PASSWORD}`);
  for (const name of ['broker', 'admin']) {
    await run(`openssl pkcs12 -export -in ${name}.pem -inkey ${name}.key -out ${name}.p12 -passout pass:${PASSWORD}`);
  }
  const oldCiphers = '-certpbe PBE-SHA1-RC2-40 -legacy -name admin';
  await run(
    `openssl pkcs12 -export ${oldCiphers} -in admin.pem -inkey admin.key -out old.p12 -passout pass:${PASSWORD}`,
  );
  const trust = `keytool -importcert -noprompt -file ca.pem -storepass ${PASSWORD}`;
  await Promise.all([
    run(`${trust} -keystore trust.jks -storetype JKS`),
    run(`${trust} -keystore trust.p12 -storetype PKCS12`),
    run(
      `keytool -importkeystore -srckeystore admin.p12 -srcstorepass ${PASSWORD} ` +
        `-destkeystore admin.jks -deststoretype JKS -deststorepass ${PASSWORD}`,
    ),
  ]);
}

/** One broker with ACLs and a port for each kind of security. `admin` may do anything; other users start with no right. */
export async function startSecureKafka() {
  const directory = await mkdtemp(join(tmpdir(), 'keylane-certificates-'));
  await makeCertificates(directory);
  const path = (name: string) => join(directory, name);
  const [tls, mutual, saslTls, sasl, astray, nowhere] = await freePorts(6);
  const logins = (listener: string) => ({
    [`listener.name.${listener}.plain.sasl.jaas.config`]: `${MODULES}.plain.PlainLoginModule required user_admin="${PASSWORD}";`,
    [`listener.name.${listener}.scram-sha-256.sasl.jaas.config`]: `${MODULES}.scram.ScramLoginModule required;`,
    [`listener.name.${listener}.scram-sha-512.sasl.jaas.config`]: `${MODULES}.scram.ScramLoginModule required;`,
    [`listener.name.${listener}.oauthbearer.sasl.jaas.config`]: `${MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
  });
  const kafka = await startKafka({
    version: process.env.KAFKA_VERSION,
    javaOptions: ['-XX:TieredStopAtLevel=1'],
    listeners: () => [
      { name: 'TLS', protocol: 'SSL', port: tls },
      { name: 'MUTUAL', protocol: 'SSL', port: mutual },
      { name: 'SASLTLS', protocol: 'SASL_SSL', port: saslTls },
      { name: 'SASL', protocol: 'SASL_PLAINTEXT', port: sasl },
      { name: 'ASTRAY', protocol: 'PLAINTEXT', port: astray, advertisedPort: nowhere },
    ],
    formatArguments: [256, 512].flatMap((bits) => [
      '--add-scram',
      `SCRAM-SHA-${bits}=[name=admin,password=${PASSWORD}]`,
    ]),
    properties: () => ({
      'ssl.keystore.type': 'PKCS12',
      'ssl.keystore.location': path('broker.p12'),
      'ssl.keystore.password': PASSWORD,
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': path('ca.pem'),
      'listener.name.mutual.ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
      'listener.name.sasl.sasl.enabled.mechanisms': 'PLAIN,OAUTHBEARER',
      ...logins('sasltls'),
      ...logins('sasl'),
      // With any limit here, a session also ends when its token does.
      'connections.max.reauth.ms': 3_600_000,
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS;User:admin;User:CN=admin',
    }),
  });
  const brokers = new Brokers(checkConnectOptions({ brokers: kafka.brokers }));
  const at = (port: number) => `127.0.0.1:${port}`;
  return {
    directory,
    addresses: {
      plain: kafka.brokers[0],
      tls: at(tls),
      mutual: at(mutual),
      saslTls: at(saslTls),
      sasl: at(sasl),
      astray: at(astray),
    },
    path,
    read: (name: string) => readFile(path(name), 'utf8'),
    write: (name: string, text: string) => writeFile(path(name), text).then(() => path(name)),
    /** Each right is like `Write topic orders`. A name that ends in `*` is a prefix. */
    async allow(user: string, ...rights: string[]) {
      const acls = rights.map((right) => {
        const [operation, type, name] = right.split(' ');
        const isPrefix = /.\*$/.test(name);
        return {
          resourceType: ResourceTypes[type.toUpperCase()],
          resourceName: isPrefix ? name.slice(0, -1) : name,
          resourcePatternType: isPrefix ? ResourcePatternTypes.PREFIXED : ResourcePatternTypes.LITERAL,
          principal: `User:${user}`,
          host: '*',
          operation: AclOperations[operation.replace('Configs', '_Configs').toUpperCase()],
          permissionType: AclPermissionTypes.ALLOW,
        };
      });
      await brokers.call(brokers.any(), (connection, done) => createAclsV1.api(connection, acls, done));
    },
    async stop() {
      brokers.close();
      await kafka.stop();
      await rm(directory, { recursive: true });
    },
  };
}

export type SecureKafka = Awaited<ReturnType<typeof startSecureKafka>>;
