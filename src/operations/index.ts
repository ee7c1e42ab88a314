export type { Consent, Outcome } from './groups.js';
export { groupLag, watchLag } from './lag/group-lag.js';
export type * from './lag/types.js';
export { type AcceptLossOptions, acceptLoss, type Loss, type LossEffect } from './levers/accept-loss.js';
export { type LeverEffect, type PullLeverOptions, pullLever, type RecordLever } from './levers/pull-lever.js';
export { type DeadLetterSummary, type RedriveEffect, type RedriveOptions, redrive } from './redrive/redrive.js';
export { type ResetEffect, type ResetMove, type ResetOptions, resetGroup } from './reset.js';
