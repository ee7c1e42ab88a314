export { type ApplyResult, abortChange, applyPlan } from './operator/apply.js';
export type { ApplyOptions, ApplyStep } from './operator/options.js';
