export { sleep } from '../clock.js';
export * from '../cluster/memory/index.js';
