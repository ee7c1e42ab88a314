import type { Header } from '../cluster/port.js';
import { EPOCH_HEADER } from './names.js';

/** The record has no epoch header, so a client that does not know the stream wrote it. */
export const NO_HEADER = -1;
/** Above every real epoch, so that a damaged header is treated as an epoch that does not exist. */
const DAMAGED = 2 ** 30;
const MAX_DIGITS = 9;

export function epochHeader(epoch: number): Header {
  return [EPOCH_HEADER, Buffer.from(String(epoch), 'latin1')];
}

export function readEpochHeader(headers: readonly Header[]): number {
  for (let index = headers.length - 1; index >= 0; index--) {
    if (headers[index][0] === EPOCH_HEADER) return parseEpoch(headers[index][1]);
  }
  return NO_HEADER;
}

function parseEpoch(digits: Buffer | null): number {
  if (digits === null || digits.length === 0 || digits.length > MAX_DIGITS) return DAMAGED;
  let epoch = 0;
  for (let at = 0; at < digits.length; at++) {
    const digit = digits[at] - 0x30;
    if (digit < 0 || digit > 9) return DAMAGED;
    epoch = epoch * 10 + digit;
  }
  return epoch;
}
