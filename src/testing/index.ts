export { sleep } from '../clock.js';
export * from '../cluster/memory/index.js';
export {
  type GuaranteeChecker,
  type GuaranteeCheckerOptions,
  type GuaranteeReport,
  guaranteeChecker,
} from './checkers/guarantee-checker.js';
export type { ViolationCounts } from './checkers/violations.js';
