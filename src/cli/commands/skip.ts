import type { Command } from 'commander';
import { registerLever } from '../operation.js';

export function register(program: Command): void {
  registerLever(program, 'skip', {
    summary: 'give up one record, on a running or stopped group',
    description: "Mark one record as finished without handling it, so that its key's later records go on.",
    question: 'Skip it?',
    done: 'Skipped.',
  });
}
