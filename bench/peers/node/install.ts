import { createRequire } from 'node:module';
import { join } from 'node:path';
import { installPeers, peerDirectory } from '../install.js';

const directory = peerDirectory('node');

/** The same build on every machine: the bundled librdkafka, against the system's OpenSSL, zlib and zstd. */
const BUILD_FROM_SOURCE = { CKJS_LINKING: 'dynamic', npm_config_build_from_source: 'true' };

/** Installs the peers unless they are there. Resolves to why they cannot be had, or to undefined. */
export async function installNodePeers(): Promise<string | undefined> {
  const notice = `Compiling Confluent's JavaScript client into ${directory}. This takes minutes, once.`;
  if (await installPeers('node', notice, BUILD_FROM_SOURCE)) return undefined;
  return "Confluent's JavaScript client did not build; it needs make, Python and a C++20 compiler";
}

/** `@confluentinc/kafka-javascript`, once `installNodePeers` has succeeded in any process. */
export function requireConfluent() {
  return createRequire(join(directory, 'package.json'))('@confluentinc/kafka-javascript');
}
