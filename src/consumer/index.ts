export { createConsumer } from './consumer.js';
export { PermanentError } from './handling/permanent-error.js';
export type * from './types.js';
