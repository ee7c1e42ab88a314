import type { Command } from 'commander';
import { registerLever } from '../operation.js';

export function register(program: Command): void {
  registerLever(program, 'retry', {
    summary: 'try one failing record again now, on a running group',
    description: "End a record's back-off, or its wait after a permanent error, and call its handler again.",
    question: 'Retry it?',
    done: 'The member is trying it again. "keylane lag" shows whether it passed.',
  });
}
