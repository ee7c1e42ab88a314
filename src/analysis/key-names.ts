import { formatKey, toHex } from '../partitioning/key-text.js';
import { utf8Text } from '../partitioning/utf8.js';

const MAX_LABEL_CHARACTERS = 60;

/** The only way that a key's value enters a report, so that masking cannot miss one. */
export class KeyNames {
  readonly #standIns = new Map<string, string>();

  constructor(readonly masked: boolean) {}

  /** For people. A stand-in is a serial number, because a hash of a short id can be reversed by trying every id. */
  label(key: Uint8Array): string {
    if (!this.masked) return formatKey(key, MAX_LABEL_CHARACTERS);
    const identity = toHex(key);
    const standIn = this.#standIns.get(identity) ?? `key #${this.#standIns.size + 1}`;
    this.#standIns.set(identity, standIn);
    return standIn;
  }

  /** For programs: the whole text, or `0x…` for a binary key. */
  value(key: Uint8Array): string {
    if (this.masked) return this.label(key);
    const shown = formatKey(key, Number.POSITIVE_INFINITY);
    return shown.startsWith('0x') ? shown : utf8Text(key);
  }
}
