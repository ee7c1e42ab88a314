export { serializers } from './built-in.js';
export { type SerializationContext, type Serializer, UnavailableError } from './serializer.js';
