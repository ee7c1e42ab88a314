export { checkPlan } from './check.js';
export { controlTopicOf, planKeyBytes, spellPlanKey } from './names.js';
export { keyFieldsChanged, keyMoves, PlanRouter, type PlanTopic, samePlan } from './router.js';
export { isSaltHeader, originalKey, PRODUCER_HEADER, SALT_HEADER, Salter } from './salt.js';
export type { SaltBucket } from './salt-buckets.js';
export { type CheckedPlan, PLAN_LIMITS, type Plan, type TenantPlan } from './types.js';
