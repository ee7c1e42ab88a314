import { checkDuration, checkInteger, checkOptionNames, checkText, invalidOption } from '../../option-checks.js';
import { LEASE_LIMITS_MS } from '../control/records.js';
import { DEFAULT_LEASE_MS } from '../lease.js';

export type ApplyStep =
  | { readonly step: 'provisioning' | 'holding' | 'cutting' | 'committing' | 'aborting' }
  | { readonly step: 'draining'; readonly groups: readonly string[]; readonly recordsLeft: number };

export interface ApplyOptions {
  /** Holds moving keys until other clients' groups have passed the cut, instead of refusing. */
  readonly drain?: boolean;
  /** Then the change is undone. Keep it below the producers' `deliveryTimeoutMs`. Default 60,000. */
  readonly drainTimeoutMs?: number;
  /** Other clients' groups that do not need order. */
  readonly ignoreGroups?: readonly string[];
  /** How long ago another client's last write to the stream must be. Default 60,000. */
  readonly quietMs?: number;
  /** For a new stream, and fixed from then on. Moving keys wait a little longer than this. Default 1,000. */
  readonly leaseMs?: number;
  /** Undoes the change, unless it is already in force. */
  readonly signal?: AbortSignal;
  readonly onProgress?: (step: ApplyStep) => void;
}

export type ApplySettings = Required<Omit<ApplyOptions, 'signal'>> & Pick<ApplyOptions, 'signal'>;

const OPTION_NAMES = ['drain', 'drainTimeoutMs', 'ignoreGroups', 'quietMs', 'leaseMs', 'signal', 'onProgress'];

export function applySettings(options: ApplyOptions = {}): ApplySettings {
  checkOptionNames('applyPlan', options, OPTION_NAMES);
  const { drain = false, ignoreGroups = [], signal, onProgress = () => {} } = options;
  if (typeof drain !== 'boolean') throw invalidOption('drain', 'true or false', drain);
  if (!Array.isArray(ignoreGroups)) throw invalidOption('ignoreGroups', 'a list of groups', ignoreGroups);
  return {
    drain,
    drainTimeoutMs: checkDuration('drainTimeoutMs', options.drainTimeoutMs ?? 60_000),
    ignoreGroups: ignoreGroups.map((group) => checkText('ignoreGroups', group)),
    quietMs: checkDuration('quietMs', options.quietMs ?? 60_000),
    leaseMs: checkInteger('leaseMs', options.leaseMs ?? DEFAULT_LEASE_MS, LEASE_LIMITS_MS.min, LEASE_LIMITS_MS.max),
    signal,
    onProgress,
  };
}
