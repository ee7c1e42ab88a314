export { openTraffic } from './open.js';
export { type Column, cellOf, type RecordBatch } from './record-batch.js';
export { readRecords } from './records.js';
export type * from './types.js';
