import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext, type ConnectionOptions as TlsOptions } from 'node:tls';
import { badSetting, type Given, type GivenSettings, readNamedFile, strongest } from './given.js';

export const TLS_SETTINGS = ['trustStore', 'caPem', 'keyStore', 'certFile', 'certPem', 'keyFile', 'keyPem'] as const;

const isPem = (bytes: Buffer): boolean => bytes.includes('-----BEGIN ');

/** A properties file joins continued lines, and variables often hold `\n` as two characters. OpenSSL needs real lines. */
function restoreLines({ value }: Given): string {
  return value
    .replaceAll('\\n', '\n')
    .replace(
      /(-----BEGIN [A-Z ]+-----)([A-Za-z\d+/=\s]+)(-----END [A-Z ]+-----)\s*/g,
      (_, begin, body, end) => `${begin}\n${body.replace(/\s/g, '').replace(/.{64}(?!$)/g, '$&\n')}\n${end}\n`,
    );
}

async function openJavaStore(store: Given, bytes: Buffer, password?: Given, keyPassword?: Given) {
  const { toPem } = (await import('jks-js')).default;
  try {
    return Object.values(toPem(bytes, password?.value as string, keyPassword?.value));
  } catch {
    throw badSetting(
      `Cannot open ${store.value}, named by ${store.place}. Check its password, and that it is PEM, JKS or PKCS #12.`,
    );
  }
}

async function readAuthorities(store: Given, password?: Given): Promise<(string | Buffer)[]> {
  if ((await stat(store.value).catch(() => undefined))?.isDirectory()) {
    const names = (await readdir(store.value)).filter((name) => /\.(pem|crt|\d+)$/.test(name));
    return Promise.all(names.map((name) => readNamedFile({ ...store, value: join(store.value, name) })));
  }
  const bytes = await readNamedFile(store);
  if (isPem(bytes)) return [bytes];
  return (await openJavaStore(store, bytes, password)).flatMap(({ ca, cert }) => ca ?? cert ?? []);
}

/** Node reads PKCS #12, but not with the ciphers that Java 8 used for it, and not JKS. */
function opensInNode(store: TlsOptions): boolean {
  try {
    createSecureContext(store);
    return true;
  } catch {
    return false;
  }
}

async function readKeyStore(store: Given, { keyStorePassword, keyPassword }: GivenSettings): Promise<TlsOptions> {
  const bytes = await readNamedFile(store);
  if (isPem(bytes)) return { cert: bytes, key: bytes, passphrase: keyPassword?.value };
  const password = keyStorePassword ?? keyPassword;
  const asPkcs12 = { pfx: bytes, passphrase: password?.value };
  if (opensInNode(asPkcs12)) return asPkcs12;
  const entries = await openJavaStore(store, bytes, password, keyPassword);
  const own = entries.find(({ key }) => key);
  if (!own) throw badSetting(`${store.value}, named by ${store.place}, holds no private key.`);
  return { cert: [own.cert, ...entries.flatMap(({ ca }) => ca ?? [])].join('\n'), key: own.key };
}

async function readIdentity(settings: GivenSettings): Promise<TlsOptions> {
  const { keyStore, certFile, certPem, keyFile, keyPem, keyPassword } = settings;
  const [cert, key] = [strongest(certFile, certPem), strongest(keyFile, keyPem)];
  if (keyStore && strongest(cert, keyStore) === keyStore) return readKeyStore(keyStore, settings);
  if (!cert) {
    if (key) throw badSetting(`${key.place} gives a private key. Give its certificate too.`);
    return {};
  }
  const read = async (given: Given): Promise<string> =>
    given === certPem || given === keyPem ? restoreLines(given) : String(await readNamedFile(given));
  const [certText, keyText] = await Promise.all([read(cert), read(key ?? cert)]);
  if (!keyText.includes('PRIVATE KEY')) {
    throw badSetting(`${cert.place} gives a client certificate. Give its private key too, as PEM.`);
  }
  return { cert: certText, key: keyText, passphrase: keyPassword?.value };
}

export async function tlsFrom(settings: GivenSettings): Promise<TlsOptions> {
  const { trustStore, caPem, hostCheck, certificateCheck } = settings;
  const tls = await readIdentity(settings);
  const trusted = strongest(trustStore, caPem);
  if (trusted && trusted === caPem) tls.ca = restoreLines(trusted);
  // `probe` is librdkafka's word for the usual authorities.
  else if (trusted && trusted.value !== 'probe') tls.ca = await readAuthorities(trusted, settings.trustStorePassword);
  if (hostCheck && /^(none)?$/i.test(hostCheck.value)) tls.checkServerIdentity = () => undefined;
  if (certificateCheck?.value.toLowerCase() === 'false') tls.rejectUnauthorized = false;
  return tls;
}
