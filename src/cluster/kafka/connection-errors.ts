import { ClusterError } from '../port.js';
import { type Address, formatAddress, type Settings } from './options.js';

interface Cause extends Error {
  readonly code?: string;
  readonly apiId?: string;
  readonly serverErrorMessage?: string | null;
  readonly reason?: string;
  readonly response?: { readonly mechanisms?: readonly string[] };
  readonly errors?: readonly unknown[];
}

/** The error and all that it wraps, outermost first. */
function causesOf(error: unknown): Cause[] {
  if (!(error instanceof Error)) return [];
  return [error, ...[...((error as Cause).errors ?? []), error.cause].flatMap(causesOf)];
}

const NETWORK_REASONS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'nothing listens there',
  ENOTFOUND: 'no such host',
  EAI_AGAIN: 'the host name could not be looked up',
  ECONNRESET: 'the connection was reset',
  EPIPE: 'the connection was reset',
};

function explainLogin(causes: readonly Cause[], { sasl }: Settings): string | undefined {
  if (!sasl) return undefined;
  const refusal = causes.find((cause) => cause.apiId);
  if (refusal?.apiId === 'ILLEGAL_SASL_STATE') return 'this port takes no SASL login. Remove the SASL settings';
  if (refusal?.apiId === 'UNSUPPORTED_SASL_MECHANISM') {
    const offered = causes.find((cause) => cause.response)?.response?.mechanisms?.join(', ');
    return `it does not offer ${sasl.mechanism.toUpperCase()}. Use one of: ${offered}`;
  }
  const innermost = causes[causes.length - 1];
  if (causes.some((cause) => / provider (threw|should)/.test(cause.message))) {
    return `the function that provides the secret failed: ${innermost.message}`;
  }
  // The library also calls it a failed login when the connection breaks halfway through one.
  if (innermost.code !== 'PLT_KFK_AUTHENTICATION' && refusal?.apiId !== 'SASL_AUTHENTICATION_FAILED') return undefined;
  return sasl.mechanism === 'oauthbearer'
    ? `it refused the token (${refusal?.serverErrorMessage ?? innermost.message}). Check its expiry, audience and scope`
    : `it refused the ${sasl.mechanism.toUpperCase()} login of "${sasl.username}". Check the user name and password`;
}

function explainTls(causes: readonly Cause[]): string | undefined {
  if (causes.some((cause) => cause.message === 'Broker requires TLS.')) return 'this port expects TLS. Turn TLS on';
  for (const { code = '', message, reason } of causes) {
    if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return `its certificate is for another host (${reason?.trim()})`;
    if (/^ERR_SSL_.*ALERT.*(CERTIFICATE|UNKNOWN_CA)/.test(code)) {
      return 'it wants a client certificate that it trusts. Give one, with its key';
    }
    if (/CERT|^UNABLE_TO_/.test(code)) {
      return `its certificate is not trusted (${message}). Give the certificate of the authority that signed it`;
    }
    if (/^ERR_O?SSL_/.test(code) || /mac verify|PKCS12/.test(message))
      return `TLS failed (${reason ?? message}). Check the certificate, key and passphrase`;
  }
  return undefined;
}

function explainNetwork(causes: readonly Cause[]): string {
  if (causes.some((cause) => cause.message.startsWith('TLS handshake failed'))) {
    return 'it hung up during the TLS handshake, so this port may not speak TLS';
  }
  const known = causes.map((cause) => NETWORK_REASONS[cause.code ?? '']).find(Boolean);
  const innermost = causes[causes.length - 1].message;
  if (/timed out/.test(innermost)) return 'it did not answer in time';
  return known ?? (innermost.startsWith('Connection closed') ? 'it closed the connection' : innermost);
}

/**
 * Why a connection failed or ended. Always retriable: `connect` makes one attempt and so reports wrong settings at
 * once, while a refusal after that is most often a token or certificate that is about to be renewed.
 */
export function connectionError(cause: unknown, address: Address, settings: Settings): ClusterError {
  const causes = causesOf(cause instanceof Error ? cause : new Error(String(cause)));
  const login = explainLogin(causes, settings);
  const tls = login ? undefined : explainTls(causes);
  const code = login ? 'SASL_AUTHENTICATION_FAILED' : tls ? 'TLS_FAILED' : 'NETWORK_EXCEPTION';
  const reason = (login ?? tls ?? explainNetwork(causes)).replace(/\.$/, '');
  return new ClusterError(`Kafka at ${formatAddress(address)}: ${reason}.`, { code, retriable: true, cause });
}

export function silenceError(address: Address, silentMs: number): ClusterError {
  const message = `Kafka at ${formatAddress(address)}: no answer for ${Math.round(silentMs / 100) / 10} s.`;
  return new ClusterError(message, { code: 'REQUEST_TIMED_OUT', retriable: true });
}
