import type { Logger } from '../logger.js';
import { escapeInvisible } from '../partitioning/key-text.js';
import { clearProgress } from './progress.js';

/** Writes a report to standard output. Text from users must already have passed `formatKey` or `safeText`. */
export function printLines(lines: string | readonly string[]): void {
  clearProgress();
  process.stdout.write(`${typeof lines === 'string' ? lines : lines.join('\n')}\n`);
}

const unicodeEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** JSON.stringify leaves these control characters bare, and terminals obey them. */
const safeJson = (json: string): string => json.replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, unicodeEscape);

/** The one document of a `--json` run. */
export function printJson(document: unknown): void {
  printLines(safeJson(JSON.stringify(document, null, 2)));
}

/** One of the documents of a `--json --watch` run. */
export function printJsonLine(document: unknown): void {
  printLines(safeJson(JSON.stringify(document)));
}

/** A remark on standard error, where it cannot spoil `--json`. */
export function printNote(message: string): void {
  clearProgress();
  process.stderr.write(`${message.split('\n').map(escapeInvisible).join('\n')}\n`);
}

/** For the producers, consumers and clusters that a command starts. */
export const commandLogger: Logger = {
  info: () => {},
  warn: (message) => printNote(`keylane: ${message}`),
  error: (message) => printNote(`keylane: ${message}`),
};
