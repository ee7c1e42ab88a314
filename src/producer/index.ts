export { createProducer } from './create-producer.js';
export { BatchSendError } from './send-errors.js';
export type * from './types.js';
