import { KeylaneError, messageOf } from '../../errors.js';
import { type CheckedPlan, checkPlan } from '../../partitioning/plan/index.js';
import type { Cut } from '../cut.js';

const FORMAT_VERSION = 1;
export const LEASE_LIMITS_MS = { min: 100, max: 60_000 } as const;

export interface InitRecord {
  readonly type: 'INIT';
  readonly plan: CheckedPlan;
  readonly leaseMs: number;
  /** The ends of an adopted topic. Records below them are of epoch 0, whatever their headers say. */
  readonly adopted: Cut;
}

export interface PrepareRecord {
  readonly type: 'PREPARE';
  /** The offset of the last record that took effect. It makes a repeated or outdated PREPARE void. */
  readonly after: number;
  readonly plan: CheckedPlan;
  /** End offsets read before this record was written. The cut cannot lie below them. */
  readonly floor: Cut;
}

/** `after` is the offset of the PREPARE that it ends. */
export type OutcomeRecord =
  | { readonly type: 'COMMIT'; readonly after: number; readonly cut: Cut }
  | { readonly type: 'ABORT'; readonly after: number };

export type ControlRecord = InitRecord | PrepareRecord | OutcomeRecord;

export function encodeControlRecord(record: ControlRecord): Buffer {
  const plain = (_: string, value: unknown): unknown => (value instanceof Map ? Object.fromEntries(value) : value);
  return Buffer.from(JSON.stringify({ keylane: FORMAT_VERSION, ...record }, plain));
}

/**
 * Undefined for bytes that do not claim to be a control record, which every client skips alike. One that makes the claim
 * and cannot be read throws: another client may understand it, and the two must never disagree about the epochs.
 */
export function decodeControlRecord(bytes: Buffer | null): ControlRecord | undefined {
  const fields = parseObject(bytes);
  if (fields?.keylane === undefined) return undefined;
  if (fields.keylane !== FORMAT_VERSION) throw unreadable('it is in a format that this keylane does not know');
  switch (fields.type) {
    case 'INIT': {
      const leaseMs = readCount(fields.leaseMs, 'leaseMs');
      if (leaseMs < LEASE_LIMITS_MS.min || leaseMs > LEASE_LIMITS_MS.max) throw unreadable('leaseMs is out of range');
      return { type: 'INIT', plan: readPlan(fields.plan), leaseMs, adopted: readCut(fields.adopted, 'adopted') };
    }
    case 'PREPARE': {
      const after = readCount(fields.after, 'after');
      return { type: 'PREPARE', after, plan: readPlan(fields.plan), floor: readCut(fields.floor, 'floor') };
    }
    case 'COMMIT':
      return { type: 'COMMIT', after: readCount(fields.after, 'after'), cut: readCut(fields.cut, 'cut') };
    case 'ABORT':
      return { type: 'ABORT', after: readCount(fields.after, 'after') };
    default:
      throw unreadable('its type is unknown');
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function parseObject(bytes: Buffer | null): Record<string, unknown> | undefined {
  try {
    const parsed: unknown = JSON.parse(bytes?.toString() ?? '');
    return isObject(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function readCount(value: unknown, field: string): number {
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return value;
  throw unreadable(`${field} holds something other than a whole number`);
}

function readCut(value: unknown, field: string): Cut {
  if (!isObject(value)) throw unreadable(`${field} is not an object`);
  return new Map(
    Object.entries(value).map(([topic, offsets]) => {
      if (!Array.isArray(offsets)) throw unreadable(`${field} holds something other than lists of offsets`);
      return [topic, offsets.map((offset) => readCount(offset, field))];
    }),
  );
}

function readPlan(value: unknown): CheckedPlan {
  try {
    return checkPlan(value);
  } catch (error) {
    throw unreadable(`its plan is not valid here (${messageOf(error)})`);
  }
}

function unreadable(reason: string): KeylaneError {
  return new KeylaneError(reason, { code: 'CONTROL_LOG_UNREADABLE' });
}
