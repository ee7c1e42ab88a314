export { countTraffic } from './count-traffic.js';
export { discoverCandidates } from './discover.js';
export { MAX_SAMPLED_ROWS } from './limits.js';
export * from './types.js';
