import type { Command } from 'commander';
import { registerLever } from '../operation.js';

export function register(program: Command): void {
  registerLever(program, 'dead-letter', {
    summary: 'move one record to the dead-letter topic, on a running group',
    description: "Copy one record to the consumer's dead-letter topic, so that its key's later records go on.",
    question: 'Dead-letter it?',
    done: 'It is now a dead letter. "keylane redrive" sends it back.',
  });
}
