import type { Command } from 'commander';
import { KeylaneError } from '../errors.js';
import { printLines, printNote } from './output.js';

export interface ConfirmFlags {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

export function addConfirmFlags(command: Command): Command {
  return command
    .option('--dry-run', 'show the effect and change nothing')
    .option('-y, --yes', 'go ahead without asking');
}

async function ask(question: string): Promise<string> {
  const { createInterface } = await import('node:readline');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return new Promise((resolve) => {
    terminal.once('close', () => resolve(''));
    terminal.question(`${question} [y/N] `, (answer) => {
      resolve(answer);
      terminal.close();
    });
  });
}

/** With --json the effect goes to standard error, and only if a question follows. */
export function showEffect(lines: readonly string[], { json, yes, dryRun }: ConfirmFlags): void {
  if (!json) printLines(lines);
  else if (!yes && !dryRun) process.stderr.write(`${lines.join('\n')}\n`);
}

/** Call it after `showEffect`. True means go ahead and false a dry run; without consent it throws. */
export async function confirm(question: string, flags: ConfirmFlags): Promise<boolean> {
  if (flags.dryRun) {
    printNote('Dry run: nothing was changed.');
    return false;
  }
  if (flags.yes) return true;
  if (!process.stdin.isTTY) {
    throw new KeylaneError('Nothing was changed, as there is no terminal to ask on. Add --yes to go ahead.', {
      code: 'NOT_CONFIRMED',
    });
  }
  if (/^y(es)?$/i.test((await ask(question)).trim())) return true;
  throw new KeylaneError('Cancelled: nothing was changed.', { code: 'NOT_CONFIRMED' });
}
