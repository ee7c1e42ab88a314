import { once } from 'node:events';
import { copyFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { connect, createConsumer, createProducer, readConnectOptions } from '../../src/index.js';
import { silentLogger } from '../../src/logger.js';
import { guaranteeChecker } from '../../src/testing/index.js';
import { runCli } from '../support/cli.js';
import { testDocExamples } from '../support/doc-examples.js';
import { uniqueName, waitFor } from '../support/helpers.js';
import { describeJava } from '../support/kafka.js';
import { testLeastRights } from './least-rights.js';
import { PASSWORD, type SecureKafka, startSecureKafka, tokenFor } from './secure-kafka.js';

const WRONG = 'wr0ng-secret';

describeJava('a secured broker', () => {
  let kafka: SecureKafka;
  let admin;
  let ca: string;
  let at: SecureKafka['addresses'];
  beforeAll(async () => {
    kafka = await startSecureKafka();
    at = kafka.addresses;
    ca = await kafka.read('ca.pem');
    admin = await connect({ brokers: at.plain });
  });
  afterAll(async () => {
    await admin?.close();
    await kafka?.stop();
  });

  async function open(options) {
    const cluster = await connect({ connectTimeoutMs: 30_000, ...options });
    onTestFinished(() => cluster.close());
    return cluster;
  }
  const openAs = (user) => open({ brokers: at.sasl, sasl: { mechanism: 'oauthbearer', token: tokenFor(user) } });

  async function newTopic(partitions = 1) {
    const topic = uniqueName();
    await admin.createTopic(topic, { partitions });
    return topic;
  }

  async function sendOne(cluster, source) {
    const producer = createProducer(cluster, { ...source, logger: silentLogger });
    return producer.send({ key: 'k', value: 'v' }).finally(() => producer.close());
  }

  async function handleOne(cluster, options) {
    const values = [];
    const consumer = createConsumer(cluster, {
      logger: silentLogger,
      ...options,
      eachRecord: ({ value }) => values.push(String(value)),
    });
    await consumer.start();
    await waitFor(() => values.length > 0).finally(() => consumer.stop());
    expect(values).toEqual(['v']);
  }

  async function roundTrip(options) {
    const [cluster, topic] = [await open(options), await newTopic()];
    await sendOne(cluster, { topic });
    await handleOne(cluster, { topic, group: topic });
    expect(await admin.readCommits(topic)).toMatchObject([{ offset: 1 }]);
  }

  const login = (sasl) => ({ brokers: at.saslTls, tls: { ca }, sasl });
  const identity = async (name) => ({
    ca,
    cert: await kafka.read(`${name}.pem`),
    key: await kafka.read(`${name}.key`),
  });

  describe('carries records', () => {
    it('over TLS', () => roundTrip({ brokers: at.tls, tls: { ca } }));
    it('over mutual TLS', async () => roundTrip({ brokers: at.mutual, tls: await identity('admin') }));
    it.each(['plain', 'scram-sha-256', 'SCRAM-SHA-512'])('after a %s login', (mechanism) =>
      roundTrip(login({ mechanism, username: 'admin', password: PASSWORD })),
    );
    it('after a login with a token from an async function', () =>
      roundTrip(login({ mechanism: 'oauthbearer', token: async () => tokenFor('admin'), extensions: { pool: 'a' } })));
  });

  it('loses nothing while tokens expire under load, and their provider fails or gives stale ones', async () => {
    const lifeMs = 1500;
    let trouble: 'down' | 'stale' | undefined;
    let logins = 0;
    const token = async () => {
      logins++;
      await sleep(20);
      if (trouble === 'down') throw new Error('the identity service is down');
      return tokenFor('admin', trouble === 'stale' ? -10_000 : logins <= 2 ? 60_000 : lifeMs);
    };
    const [cluster, topic] = [await open(login({ mechanism: 'oauthbearer', token })), await newTopic(4)];
    const checker = guaranteeChecker();
    let holder = 0;
    const consumer = createConsumer(cluster, {
      topic,
      group: topic,
      logger: silentLogger,
      eachRecord: ({ value }) => checker.finished(Number(String(value)), String(holder)),
    });
    consumer.on('assigned', () => holder++);
    await consumer.start();
    const producer = createProducer(cluster, { topic, logger: silentLogger });
    const sends = [];
    for (trouble of [undefined, 'down', undefined, 'stale', undefined] as const) {
      const [endMs, loginsBefore] = [performance.now() + 1.5 * lifeMs, logins];
      while (performance.now() < endMs || logins === loginsBefore) {
        for (let key = 0; key < 20; key++) {
          const id = checker.sent(`k${key}`);
          sends.push(producer.send({ key: `k${key}`, value: String(id) }).then((at) => checker.confirmed(id, at)));
        }
        await sleep(10);
      }
    }
    await Promise.all(sends);
    await waitFor(() => checker.outstanding === 0);
    await Promise.all([producer.close(), consumer.stop()]);
    expect(checker.assert()).toMatchObject({ confirmed: sends.length, handled: sends.length });
    expect(producer.stats().retries).toBeGreaterThan(0);
  });

  describe('says what is wrong, and shows no secret, for', () => {
    const withToken = (token) => login({ mechanism: 'oauthbearer', token });
    const wrongPassword = (mechanism) => login({ mechanism, username: 'admin', password: WRONG });
    const expired = tokenFor('admin', -10_000);
    it.each([
      ['a wrong PLAIN password', () => wrongPassword('plain'), /refused the PLAIN login of "admin"\. Check the user/],
      ['a wrong SCRAM password', () => wrongPassword('scram-sha-512'), /refused the SCRAM-SHA-512 login of "admin"/],
      ['an expired token', () => withToken(expired), /refused the token .*expiry/],
      ['a malformed token', () => withToken(`${WRONG} x`), /refused the token/],
      ['a failing provider', () => withToken(() => Promise.reject(new Error('no role'))), /secret failed: no role/],
      ['a provider of objects', () => withToken(async () => ({ value: WRONG })), /must return the secret as text/],
      ['a wrong advertised address', () => ({ brokers: at.astray }), /correct its advertised\.listeners/],
      ['no login', () => ({ brokers: at.sasl }), /seems to want a login/],
      ['a needless login', () => ({ ...wrongPassword('plain'), brokers: at.tls }), /takes no SASL login/],
      [
        'a mechanism that is not offered',
        () => ({ ...wrongPassword('scram-sha-256'), brokers: at.sasl, tls: false }),
        /does not offer SCRAM-SHA-256\. Use one of: PLAIN, OAUTHBEARER/,
      ],
      ['no TLS', () => ({ ...wrongPassword('plain'), tls: false }), /expects TLS|port without TLS/],
      ['needless TLS', () => ({ brokers: at.plain, tls: true }), /may not speak TLS/],
      ['an unknown authority', () => ({ brokers: at.tls, tls: true }), /certificate is not trusted/],
      ['another host', () => ({ brokers: at.tls, tls: { ca, servername: 'other.test' } }), /for another host/],
      ['no client certificate', () => ({ brokers: at.mutual, tls: { ca } }), /wants a client certificate/],
      [
        "a stranger's certificate",
        async () => ({ brokers: at.mutual, tls: await identity('stranger') }),
        /client cert/,
      ],
      [
        'a wrong passphrase',
        async () => ({
          brokers: at.mutual,
          tls: { ...(await identity('admin')), key: await kafka.read('locked.key'), passphrase: WRONG },
        }),
        /Check the certificate, key and passphrase/,
      ],
    ])('%s', async (_, options, message) => {
      const error = await open(await options()).catch((error) => error);
      expect(error.message).toMatch(message);
      for (const secret of [WRONG, expired]) expect(inspect(error, { depth: null })).not.toContain(secret);
    });
  });

  describe('with ACLs', () => {
    testLeastRights(() => ({ kafka, admin }));

    it('names the right that a producer lacks', async () => {
      const [user, topic] = [uniqueName(), await newTopic()];
      const cluster = await openAs(user);
      await expect(sendOne(cluster, { topic })).rejects.toThrow(new RegExp(`${topic}.*Grant this user`));
      await kafka.allow(user, `Describe topic ${topic}`);
      await waitFor(() => cluster.describeTopics([topic]).catch(() => false));
      await expect(sendOne(cluster, { topic })).rejects.toThrow(/Grant this user the Write right on the topic/);
    });

    it('names the right that a consumer lacks', async () => {
      const [user, topic] = [uniqueName(), await newTopic()];
      await sendOne(admin, { topic });
      const [cluster, options] = [await openAs(user), { topic, group: topic, logger: silentLogger }];
      await expect(handleOne(cluster, options)).rejects.toThrow(new RegExp(`${topic}.*Grant this user`));
      await kafka.allow(user, `Read topic ${topic}`);
      await waitFor(() => cluster.describeTopics([topic]).catch(() => false));
      await expect(handleOne(cluster, options)).rejects.toThrow(/Grant this user the Read right on the group/);
    });

    it('tells a consumer that may see a topic but not read it', async () => {
      const [user, topic] = [uniqueName(), await newTopic()];
      await kafka.allow(user, `Describe topic ${topic}`, `Read group ${topic}`);
      const cluster = await openAs(user);
      await waitFor(() => cluster.describeGroup(topic).catch(() => false));
      const consumer = createConsumer(cluster, { topic, group: topic, logger: silentLogger, eachRecord() {} });
      let message = '';
      consumer.on('error', ({ error }) => {
        message = error.message;
      });
      await consumer.start().catch(() => {});
      await waitFor(() => message).finally(() => consumer.stop({ timeoutMs: 500 }));
      expect(message).toMatch(/Grant this user the Read right on the topic/);
    });
  });

  describe('takes a client.properties with', () => {
    const jaas = (module, options) =>
      `sasl.jaas.config=org.apache.kafka.common.security.${module} required \\\n    ${options};`;
    const user = `username="admin" \\\n    password="${PASSWORD}"`;
    const store = (kind, name) => `ssl.${kind}.location=${kafka.path(name)}\nssl.${kind}.password=${PASSWORD}`;
    const inline = async (name) => (await kafka.read(name)).trim().replaceAll('\n', ' \\\n  ');
    const mutual = () => [`bootstrap.servers=${at.mutual}`, 'security.protocol=SSL'];
    const sasl = () => [
      `bootstrap.servers=${at.saslTls}`,
      'security.protocol=SASL_SSL',
      store('truststore', 'trust.jks'),
    ];

    async function expectConnects(lines) {
      const file = await kafka.write('client.properties', lines.join('\n'));
      expect(await (await open(await readConnectOptions({ file, env: {} }))).listBrokers()).toEqual([1]);
    }

    it.each([
      ['JKS stores', () => [...mutual(), store('truststore', 'trust.jks'), store('keystore', 'admin.jks')]],
      ["Java 8's PKCS #12", () => [...mutual(), store('truststore', 'trust.p12'), store('keystore', 'old.p12')]],
      ['PKCS #12 stores', () => [...mutual(), store('truststore', 'trust.p12'), store('keystore', 'admin.p12')]],
      [
        'PEM on continued lines',
        async () => [
          ...mutual(),
          `ssl.truststore.certificates=${await inline('ca.pem')}`,
          `ssl.keystore.certificate.chain=${await inline('admin.pem')}`,
          `ssl.keystore.key=${await inline('admin.key')}`,
        ],
      ],
      [
        "librdkafka's PEM files",
        () => [
          `metadata.broker.list=${at.mutual}\nsecurity.protocol=ssl\nssl.ca.location=${kafka.path('ca.pem')}`,
          `ssl.certificate.location=${kafka.path('admin.pem')}\nssl.key.location=${kafka.path('locked.key')}`,
          `ssl.key.password=${PASSWORD}`,
        ],
      ],
      ['a PLAIN JAAS line', () => [...sasl(), 'sasl.mechanism=PLAIN', jaas('plain.PlainLoginModule', user)]],
      ['a SCRAM JAAS line', () => [...sasl(), 'sasl.mechanism=SCRAM-SHA-512', jaas('scram.ScramLoginModule', user)]],
      [
        "librdkafka's login",
        () => [...sasl(), 'sasl.mechanisms=SCRAM-SHA-256', 'sasl.username=admin', `sasl.password=${PASSWORD}`],
      ],
      [
        'a token in a file',
        async () => [
          ...sasl(),
          `sasl.oauthbearer.token.endpoint.url=file://${await kafka.write('token', `${tokenFor('admin')}\n`)}`,
        ],
      ],
    ])('%s', async (_, lines) => expectConnects(await lines()));

    it("OAuth's client credentials", async () => {
      const forms = [];
      const server = createServer(async (request, response) => {
        forms.push(await text(request));
        const isKnown = request.headers.authorization === `Basic ${btoa(`app:${PASSWORD}`)}`;
        response.writeHead(isKnown ? 200 : 401).end(isKnown ? JSON.stringify({ access_token: tokenFor('admin') }) : '');
      }).listen(0, '127.0.0.1');
      onTestFinished(() => void server.close());
      await once(server, 'listening');
      const lines = (secret) => [
        ...sasl(),
        `sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:${server.address().port}/token`,
        jaas('oauthbearer.OAuthBearerLoginModule', `clientId='app' clientSecret='${secret}' scope='kafka'`),
      ];
      await expectConnects(lines(PASSWORD));
      expect(forms[0]).toBe('grant_type=client_credentials&scope=kafka');
      await expect(expectConnects(lines(WRONG))).rejects.toThrow(/answered 401 and no token\. Check the client id/);
    });
  });

  describe('serves the command line', () => {
    const env = {};
    beforeAll(async () => {
      await admin.writeCommits('billing', [{ topic: await newTopic(), partition: 0, offset: 0, metadata: '' }]);
      Object.assign(env, { KAFKA_BROKERS: at.tls, KAFKA_SSL_CA_LOCATION: kafka.path('ca.pem') });
    });
    const lag = (flags: string, env = {}, ...more: string[]) =>
      runCli(['lag', '--group', 'billing', '--sample', '0s', ...flags.split(' '), ...more], {
        cwd: kafka.directory,
        env: { DEBUG: '*', KEYLANE_DEBUG: '1', ...env },
      });
    const overTls = () => `--brokers ${at.saslTls} --tls-ca ca.pem`;

    it.each([
      ['with mutual TLS', () => lag(`--brokers ${at.mutual} --tls-ca ca.pem --tls-cert admin.pem --tls-key admin.key`)],
      ['with a password', () => lag(`${overTls()} --sasl-username admin --sasl-password ${PASSWORD}`)],
      [
        'with a password in the environment',
        () =>
          lag(`${overTls()} --sasl-mechanism SCRAM-SHA-256 --sasl-username admin`, { KAFKA_SASL_PASSWORD: PASSWORD }),
      ],
      ['with a token command', () => lag(`${overTls()} --sasl-token-command`, {}, `echo ${tokenFor('admin')}`)],
    ])('%s', async (_, run) => {
      expect(await run()).toEqual({ exitCode: 0, stdout: expect.stringContaining('billing'), stderr: '' });
    });

    it.each([
      ['password', `--sasl-password=${WRONG}`, /refused the PLAIN login of "admin"/],
      ['token command', `--sasl-token-command=false ${WRONG}`, /--sasl-token-command ended with exit code 1/],
    ])('and keeps a wrong %s out of its debug output', async (_, flag, message) => {
      const { exitCode, stdout, stderr } = await lag(`${overTls()} --sasl-username admin`, {}, flag);
      expect([exitCode, stdout]).toEqual([1, '']);
      expect(stderr).toMatch(message);
      expect(stderr).not.toContain(WRONG);
    });

    testDocExamples('docs/connecting.md', {
      env,
      rewrite: (code) => code.replace('=kafka-1:9093', `=${at.saslTls}`).replaceAll('changeit', PASSWORD),
      prepare: (directory) => copyFile(kafka.path('trust.jks'), `${directory}/truststore.jks`),
    });
  });
});
