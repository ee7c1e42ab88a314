export { formatPlan, type PlanComments } from './format-plan.js';
export { parsePlan, readPlanFile } from './parse-plan.js';
