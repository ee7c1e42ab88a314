import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, describe, expect, it } from 'vitest';
import { Rank } from '../../src/cluster/kafka/settings/given.js';
import { resolveSettings } from '../../src/cluster/kafka/settings/resolve.js';
import { readConnectOptions } from '../../src/index.js';

const directory = mkdtempSync(join(tmpdir(), 'keylane-settings-'));
afterAll(() => rmSync(directory, { recursive: true }));

function save(text) {
  const file = join(directory, 'client.properties');
  writeFileSync(file, text);
  return file;
}

const read = (lines, env = {}) => readConnectOptions({ file: save(`bootstrap.servers=b:1\n${lines}`), env });
const jaas = (options, module = 'PlainLoginModule') => `sasl.jaas.config=org.apache.${module} required ${options}`;

describe('connection settings', () => {
  const clean = `security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n${jaas('username="u" password="p";')}\n`;
  const expected = { brokers: 'b:1', tls: {}, sasl: { mechanism: 'plain', username: 'u', password: 'p' } };

  it.each([
    ['as it is', (text) => text],
    ['from Windows', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['with spaces', (text) => text.replace(/^([\w.]+)=(.*)$/gm, '  $1 = $2  ')],
    ['with colons', (text) => text.replace(/^([\w.]+)=/gm, '$1: ')],
    ['in another case', (text) => text.replace('security.protocol=SASL_SSL', 'Security.Protocol=sasl_ssl')],
    ['with comments and other settings', (text) => `# a\n! b\n\nacks=all\nssl.protocol=TLSv1.3\n${text}`],
    ['with a continued JAAS line', (text) => text.replace(/ (?=username|password)/g, ' \\\r\n    ')],
    ['with single quotes and no semicolon', (text) => text.replaceAll('"', "'").replace(';', '')],
    ['without a mechanism', (text) => text.replace('sasl.mechanism=PLAIN', '')],
  ])('reads a file %s', async (_, change) => {
    expect(await readConnectOptions({ file: save(change(`bootstrap.servers=b:1\n${clean}`)), env: {} })).toEqual(
      expected,
    );
  });

  it('reads the same from the environment', async () => {
    const env = {
      KAFKA_BOOTSTRAP_SERVERS: 'b:1',
      KAFKA_SECURITY_PROTOCOL: 'SASL_SSL',
      KAFKA_SASL_JAAS_CONFIG: 'PlainLoginModule required username=u password=p;',
      KAFKA_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM: '',
    };
    expect(await readConnectOptions({ env })).toEqual(expected);
    const KAFKA_CLIENT_PROPERTIES = save(`bootstrap.servers=b:1\n${clean}`);
    expect(await readConnectOptions({ env: { KAFKA_CLIENT_PROPERTIES } })).toEqual(expected);
  });

  it('keeps every character of a password, by the rules of its dialect', async () => {
    expect((await read(jaas(String.raw`username="u" password="a;b=\\"c\\\\ é";`))).sasl.password).toBe('a;b="c\\ é');
    expect((await read('sasl.username=u\nsasl.password=a\\tb#$x')).sasl.password).toBe('a\\tb#$x');
  });

  it('takes each setting from a flag, else the file, else the environment', async () => {
    const options = await resolveSettings({
      environment: { KAFKA_BROKERS: 'env:1', KAFKA_SASL_USERNAME: 'env', KAFKA_SASL_PASSWORD: 'env' },
      file: { value: save('bootstrap.servers=file:1\nsasl.username=file'), place: 'a test' },
      flags: { username: { value: 'flag', place: 'a flag', rank: Rank.flag } },
    });
    expect(options).toMatchObject({ brokers: 'file:1', sasl: { username: 'flag', password: 'env' } });
  });

  it('sends no login from the environment where the file says that there is none', async () => {
    const env = { KAFKA_SASL_USERNAME: 'u', KAFKA_SASL_PASSWORD: 'p' };
    expect(await read('security.protocol=PLAINTEXT', env)).toEqual({ brokers: 'b:1' });
  });

  it('checks the host name unless the file turns that off', async () => {
    const tlsWith = async (value) =>
      (await read(`security.protocol=SSL\nssl.endpoint.identification.algorithm=${value}`)).tls;
    expect(await tlsWith('https')).toEqual({});
    for (const off of ['', 'none']) expect(await tlsWith(off)).toEqual({ checkServerIdentity: expect.any(Function) });
  });

  it("fills in variables for Kafka's env provider", async () => {
    const lines = `config.providers=env\n${jaas(`username="u" password="\${env:SECRET}";`)}`;
    expect((await read(lines, { SECRET: 's' })).sasl.password).toBe('s');
    await expect(read(lines)).rejects.toThrow(/the variable SECRET, which is not set/);
  });

  it("turns MSK's IAM settings into a login by token, whose command a burst of logins shares", async () => {
    const lines = `sasl.mechanism=AWS_MSK_IAM\n${jaas(';', 'IAMLoginModule')}`;
    await expect(read(lines)).rejects.toThrow(/Set KAFKA_SASL_TOKEN_COMMAND/);
    const { sasl } = await read(lines, { KAFKA_SASL_TOKEN_COMMAND: 'echo token-$$' });
    expect(sasl.mechanism).toBe('oauthbearer');
    const first = await Promise.all([sasl.token(), sasl.token()]);
    expect(first).toEqual([expect.stringMatching(/^token-\d+$/), first[0]]);
  });

  it('passes on OAuth extensions', async () => {
    const lines = jaas("extension_logicalCluster='lkc-1' extension_identityPoolId='p';", 'OAuthBearerLoginModule');
    const { sasl } = await read(lines, { KAFKA_SASL_TOKEN: 't' });
    expect(sasl).toEqual({
      mechanism: 'oauthbearer',
      token: 't',
      extensions: { logicalCluster: 'lkc-1', identityPoolId: 'p' },
    });
  });

  it.each([
    ['security.protocl=SSL', /Did you mean security\.protocol/],
    ['security.protocol=TLS', /security\.protocol in .* is "TLS"\. Use PLAINTEXT/],
    ['security.protocol=SASL_SSL\nsasl.username=u', /no password\. Set KAFKA_SASL_PASSWORD/],
    ['sasl.mechanism=GSSAPI', /keylane supports PLAIN/],
    [jaas('username="u" password="hush;'), /Check its quotes/],
    [jaas('username="u"\npassword="hush";'), /no password/],
    [jaas('username="u" password="hush";', 'ScramLoginModule'), /Set sasl\.mechanism to SCRAM-SHA-256 or/],
    ['ssl.ca.location=/no/such.pem', /Cannot read \/no\/such\.pem, named by ssl\.ca\.location in .*no such file/],
    ['ssl.certificate.pem=x\nssl.key.location=-----BEGIN PRIVATE KEY-----hush', /must name a file/],
    [`ssl.truststore.location=${import.meta.dirname}/port-helpers.ts\nssl.truststore.password=hush`, /Cannot open/],
    ['sasl.token.command=echo hush', /a file may not run commands/],
    ['sasl.oauthbearer.token.endpoint.url=http://login.test/?hush', /must be an https: or file: URL/],
  ])('refuses %j and shows no secret', async (lines, message) => {
    const error = await read(lines).catch((error) => error);
    expect(error).toMatchObject({ code: 'INVALID_OPTION', message: expect.stringMatching(message) });
    expect(inspect(error)).not.toContain('hush');
  });

  it('refuses a file with no setting that it knows, rather than use another cluster', async () => {
    const file = save(Buffer.from('\uFEFFbootstrap.servers=b:1', 'utf16le'));
    await expect(readConnectOptions({ file, env: { KAFKA_BROKERS: 'other:1' } })).rejects.toThrow(/should be UTF-8/);
  });
});
