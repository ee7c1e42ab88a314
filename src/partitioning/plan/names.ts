import { murmur2 } from '../hashes.js';
import { encodeKey } from '../key-encodings.js';
import { toHex } from '../key-text.js';
import { isUtf8, utf8Bytes, utf8Text } from '../utf8.js';

const HEX_PREFIX = 'hex:';
const MAX_TOPIC_LENGTH = 249;
const CONTROL_SUFFIX = '.keylane-control';
const MAX_SLUG_LENGTH = 40;

export const TOPIC_NAME = /^[a-zA-Z0-9._-]+$/;
export const MAX_STREAM_LENGTH = MAX_TOPIC_LENGTH - CONTROL_SUFFIX.length;

/** How a plan names a key or tenant: as its text, or as `hex:…` where text would not survive an editor. */
export function spellPlanKey(key: Uint8Array): string {
  const text = utf8Text(key);
  const isPlain = isUtf8(key) && !text.startsWith(HEX_PREFIX) && !/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\uFFFD-\uFFFF]/u.test(text);
  return isPlain ? text : HEX_PREFIX + toHex(key);
}

/** The reverse of `spellPlanKey`. Throws INVALID_KEY for bad hex. */
export function planKeyBytes(name: string): Uint8Array {
  return name.startsWith(HEX_PREFIX) ? encodeKey(name.slice(HEX_PREFIX.length), 'hex') : utf8Bytes(name);
}

export function controlTopicOf(stream: string): string {
  return stream + CONTROL_SUFFIX;
}

/** A name that is not plain gets a hash, so that `a b` and `a/b` do not share a topic. */
export function tenantTopicOf(stream: string, tenant: string): string {
  if (/^[a-zA-Z0-9-]+$/.test(tenant) && tenant.length <= MAX_SLUG_LENGTH) return `${stream}.tenant.${tenant}`;
  const slug = tenant.replace(/[^a-zA-Z0-9]+/g, '-').slice(0, MAX_SLUG_LENGTH);
  const hash = (murmur2(planKeyBytes(tenant)) >>> 0).toString(16).padStart(8, '0');
  return `${stream}.tenant.${`${slug}-${hash}`.replace(/^-+|(?<=-)-/g, '')}`;
}

/** Why a stream cannot have a topic of this name, as the end of a sentence. */
export function topicNameProblem(name: string, maxLength = MAX_TOPIC_LENGTH): string | undefined {
  if (!TOPIC_NAME.test(name)) return 'Kafka allows only the letters a-z and A-Z, digits, ".", "_" and "-"';
  if (name === '.' || name === '..') return 'Kafka does not allow "." or ".."';
  if (name.length > maxLength) return `it has ${name.length} characters, and at most ${maxLength} fit`;
  if (name.startsWith('__')) return 'names that start with "__" are kept for Kafka\'s own topics';
  if (name.endsWith(CONTROL_SUFFIX)) return `names that end in "${CONTROL_SUFFIX}" are kept for control logs`;
  return undefined;
}
