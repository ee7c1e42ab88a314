export { escapeInvisible as safeText, formatKey } from '../../partitioning/key-text.js';
export * from './numbers.js';
export * from './style.js';
export * from './table.js';
export * from './text.js';
