/** Distinct keys held exactly, shared equally among the candidates. */
const KEY_BUDGET = 6_000_000;
/** The most that one table holds, whether of a candidate's keys, of entities or of keys with their partitions. */
export const MAX_KEYS = 3_000_000;
/** Long keys reach this before their number does. */
export const MAX_KEY_BYTES = 2 ** 28;
export const MAX_SAMPLED_ROWS = 600_000;

export const defaultMaxKeys = (candidates: number): number => Math.min(MAX_KEYS, Math.floor(KEY_BUDGET / candidates));
