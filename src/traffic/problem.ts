import { KeylaneError } from '../errors.js';
import { fileProblem } from '../file-problem.js';

/** A fault in the input. It is plain data, since it may cross from a thread that does not know its place in the file. */
export interface Problem {
  readonly code: string;
  /** Follows the place in the message. */
  readonly reason: string;
  /** Both count from 0 at the start of the block. */
  readonly line?: number;
  readonly row?: number;
}

export function problemError(input: string, problem: Problem, linesBefore: number, rowsBefore: number): KeylaneError {
  const { code, reason, line, row = 0 } = problem;
  const place = line === undefined ? `record ${rowsBefore + row + 1}` : `line ${linesBefore + line + 1}`;
  return new KeylaneError(`${input}, ${place}: ${reason}`, { code });
}

export function unreadable(input: string, reason: string, cause?: unknown): KeylaneError {
  return new KeylaneError(`Cannot read ${input}: ${reason}`, { code: 'UNREADABLE_INPUT', cause });
}

export function fileError(path: string, error: unknown): Error {
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT') return unreadable(path, 'there is no such file. Check the path.', error);
  return unreadable(path, `${fileProblem(error)}.`, error);
}
