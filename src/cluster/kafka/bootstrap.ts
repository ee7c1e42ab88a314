import { ClusterError } from '../port.js';
import { type Brokers, type Metadata, metadataRequest, versionsRequest } from './brokers.js';
import {
  type apiVersionsV1,
  fetchV11,
  joinGroupV5,
  listOffsetsV4,
  metadataV7,
  offsetCommitV7,
  offsetFetchV7,
  produceV7,
} from './library.js';
import type { LinkPool } from './link-pool.js';
import { type Address, formatAddress } from './options.js';

export type Versions = apiVersionsV1.ApiVersionsResponse['apiKeys'];

/** keylane speaks one version of each request, chosen to be in every Kafka from 2.5 to 4.x. It cannot work without these. */
const NEEDED = [produceV7, fetchV11, listOffsetsV4, metadataV7, joinGroupV5, offsetCommitV7, offsetFetchV7].map(
  ({ api }) => api,
);

export function offers(versions: Versions, api: { key: number; version: number }): boolean {
  return versions.some(
    ({ apiKey, minVersion, maxVersion }) =>
      apiKey === api.key && minVersion <= api.version && api.version <= maxVersion,
  );
}

function explained(error: ClusterError, nextStep: string, code = error.code): ClusterError {
  return new ClusterError(`${error.message} ${nextStep}`, { code, retriable: error.retriable, cause: error.cause });
}

async function greet(brokers: Brokers, pool: LinkPool, seed: Address): Promise<[Versions, Metadata]> {
  const { connectTimeoutMs, sasl } = brokers.settings;
  const { apiKeys } = await pool.call(seed, versionsRequest, connectTimeoutMs);
  const lacking = NEEDED.find((api) => !offers(apiKeys, api));
  if (lacking) {
    const name = apiKeys.find(({ apiKey }) => apiKey === lacking.key)?.name ?? `request ${lacking.key}`;
    const message = `Kafka at ${formatAddress(seed)} lacks version ${lacking.version} of ${name}. Use a broker port of Kafka 3 or 4.`;
    throw new ClusterError(message, { code: 'UNSUPPORTED_VERSION', retriable: false });
  }
  // Before a login, a broker answers the request above and hangs up on any other.
  const metadata = await pool.call(seed, metadataRequest([]), connectTimeoutMs).catch((error: ClusterError) => {
    if (sasl || error.code !== 'NETWORK_EXCEPTION') throw error;
    throw explained(error, 'It seems to want a login: give SASL settings.', 'SASL_AUTHENTICATION_FAILED');
  });
  return [apiKeys, metadata];
}

/** A refused login or certificate says more than the brokers that were merely down. */
function summary({ errors }: { errors: ClusterError[] }, nextStep: string): ClusterError {
  const telling = errors.find(({ code }) => code !== 'NETWORK_EXCEPTION' && code !== 'REQUEST_TIMED_OUT');
  if (telling) return new ClusterError(telling.message, { code: telling.code, retriable: false, cause: telling.cause });
  const reasons = errors.slice(0, 3).map((error) => error.message);
  const message = `Cannot reach ${reasons.join(' ')} ${nextStep}`;
  return new ClusterError(message, { code: 'BROKERS_UNREACHABLE', retriable: true, cause: errors[0].cause });
}

/** Asks every given broker at once, so that a dead one costs no time. Returns the request versions on offer. */
export async function bootstrap(brokers: Brokers): Promise<Versions> {
  const { seeds, connectTimeoutMs, tls } = brokers.settings;
  const pool = brokers.openPool();
  try {
    const [versions, metadata] = await Promise.any(seeds.map((seed) => greet(brokers, pool, seed))).catch((errors) => {
      const hasHungUp = errors.errors.some(({ message }: ClusterError) =>
        /closed|reset|hung up|no answer/.test(message),
      );
      const doubt = hasHungUp ? `it is a Kafka port ${tls ? 'with' : 'without'} TLS` : 'the broker is running';
      throw summary(errors, `Check the address, and that ${doubt}.`);
    });
    brokers.learn(metadata);
    const advertised = metadata.brokers.slice(0, 3);
    if (advertised.length === 0) return versions;
    await Promise.any(advertised.map((address) => pool.call(address, metadataRequest([]), connectTimeoutMs))).catch(
      (errors) => {
        const nextStep = 'The given broker answered, but sends its clients there: correct its advertised.listeners.';
        throw summary(errors, nextStep);
      },
    );
    return versions;
  } finally {
    pool.close();
  }
}
