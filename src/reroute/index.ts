export { type ApplyResult, abortChange, applyPlan } from './operator/apply.js';
export type { ApplyOptions, ApplyStep } from './operator/options.js';
export { type CutHolder, type GroupStatus, type StreamStatus, streamStatus } from './operator/status.js';
