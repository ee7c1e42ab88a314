import { exec } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { badSetting, type Given, type GivenSettings, readNamedFile } from './given.js';

type TokenProvider = () => Promise<string>;

/** Long enough for a burst of connections to share a token, and short beside the life of any token. */
const REUSE_MS = 5000;
const TIMEOUT_MS = 30_000;
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

function shared(provide: TokenProvider): TokenProvider {
  let token: Promise<string> | undefined;
  const forget = (): void => {
    token = undefined;
  };
  return () => {
    if (!token) {
      token = provide();
      token.then(() => setTimeout(forget, REUSE_MS).unref(), forget);
    }
    return token;
  };
}

/** The command's text and output stay out of the message, as either may hold a secret. */
export function tokenFromCommand({ value, place }: Given): TokenProvider {
  return shared(
    () =>
      new Promise((resolve, reject) => {
        const child = exec(value, { timeout: TIMEOUT_MS }, (error, output) => {
          if (!error) resolve(output.trim());
          else reject(new Error(`the command in ${place} ended with ${error.signal ?? `exit code ${error.code}`}`));
        });
        child.stdin?.end();
        child.stderr?.pipe(process.stderr, { end: false });
      }),
  );
}

/** OAuth's client credentials grant or, for a `file:` URL, a token that something else keeps fresh. */
export function tokenFromUrl(
  given: Given,
  { oauthClientId, oauthClientSecret, oauthScope }: GivenSettings,
): TokenProvider {
  const url = URL.parse(given.value);
  if (url?.protocol === 'file:') {
    return async () => String(await readNamedFile({ ...given, value: fileURLToPath(url) })).trim();
  }
  const isPrivate = url?.protocol === 'https:' || (url?.protocol === 'http:' && LOOPBACK.test(url.hostname));
  if (!url || !isPrivate || url.username || url.password) {
    throw badSetting(`${given.place} must be an https: or file: URL, without a user or password.`);
  }
  if (!oauthClientId || !oauthClientSecret) {
    throw badSetting(`${given.place} needs sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret too.`);
  }
  const login = Buffer.from(`${oauthClientId.value}:${oauthClientSecret.value}`).toString('base64');
  const form = { grant_type: 'client_credentials', ...(oauthScope && { scope: oauthScope.value }) };
  return shared(async () => {
    const response = await fetch(url, {
      method: 'POST',
      headers: { authorization: `Basic ${login}`, accept: 'application/json' },
      body: new URLSearchParams(form),
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error) => {
      throw new Error(`${url.origin} gave no answer (${(error.cause ?? error).message})`);
    });
    const body = (await response.json().catch(() => null)) as { access_token?: unknown } | null;
    if (response.ok && typeof body?.access_token === 'string') return body.access_token;
    throw new Error(`${url.origin} answered ${response.status} and no token. Check the client id, secret and scope`);
  });
}
