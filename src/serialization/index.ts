export { serializers } from './built-in.js';
export type { RegistrySerdes } from './schema-registry.js';
export { type SerializationContext, type Serializer, UnavailableError } from './serializer.js';
