import { inspect } from 'node:util';
import { CommanderError } from 'commander';
import { KeylaneError, messageOf } from '../errors.js';
import { fileProblem } from '../file-problem.js';
import { commandLogger } from './output.js';

const USAGE_EXIT_CODE = 2;

function explain(error: unknown): string {
  if (error instanceof KeylaneError) return error.message;
  const { path, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (path !== undefined) return `Cannot use ${path}: ${fileProblem(error)}.`;
  if (syscall !== undefined) return messageOf(error);
  return `Unexpected error: ${messageOf(error)}\nRun again with KEYLANE_DEBUG=1 to see where, and please report it.`;
}

/** Prints one message for any error, and returns the exit code. */
export function reportFailure(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : USAGE_EXIT_CODE;
  commandLogger.error(explain(error));
  if (process.env.KEYLANE_DEBUG) process.stderr.write(`${inspect(error)}\n`);
  return error instanceof KeylaneError && error.code === 'USAGE' ? USAGE_EXIT_CODE : 1;
}
