export { compositeKey, type KeyPart, splitCompositeKey } from './composite-key.js';
export { encodeKey, type KeyEncoding } from './key-encodings.js';
export { type CustomPartitioner, type PartitionerInput, partitionFor } from './partition-for.js';
export { SCHEME_NAMES, type SchemeName } from './schemes.js';
