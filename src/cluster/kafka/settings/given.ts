import { readFile } from 'node:fs/promises';
import { KeylaneError } from '../../../errors.js';
import { fileProblem } from '../../../file-problem.js';
import type { SettingName } from './names.js';

/** Where a setting comes from. A higher one wins. */
export const Rank = { environment: 0, file: 1, flag: 2 } as const;

export interface Given {
  /** May be a secret. */
  readonly value: string;
  /** For messages, as in `sasl.mechanism in client.properties`. */
  readonly place: string;
  readonly rank: number;
}

export type GivenSettings = { [Name in SettingName]?: Given };

/** Of several settings for one thing, the one from the highest source. */
export function strongest(...candidates: (Given | undefined)[]): Given | undefined {
  return candidates.filter((given) => given !== undefined).sort((a, b) => b.rank - a.rank)[0];
}

export function badSetting(message: string): KeylaneError {
  return new KeylaneError(message, { code: 'INVALID_OPTION' });
}

export function readNamedFile({ value, place }: Pick<Given, 'value' | 'place'>): Promise<Buffer> {
  return readFile(value).catch((error) => {
    // A private key is easily given in place of its path.
    if (value.includes('-----BEGIN')) throw badSetting(`${place} must name a file, and holds PEM text instead.`);
    throw badSetting(`Cannot read ${value}, named by ${place}: ${fileProblem(error)}.`);
  });
}
