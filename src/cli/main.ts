#!/usr/bin/env node
import { reportFailure } from './failure.js';
import { buildProgram } from './program.js';

function fail(error: unknown): void {
  const exitCode = reportFailure(error);
  // Open connections must not keep a failed command alive, but what it has printed must arrive.
  process.stdout.write('', () => process.stderr.write('', () => process.exit(exitCode)));
}

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // The reader has left, as `head` does.
  process.exit(error.code === 'EPIPE' ? process.exitCode : reportFailure(error));
});
process.stderr.on('error', () => {});
process.on('uncaughtException', fail);

buildProgram(process.argv[2])
  .then((program) => program.parseAsync())
  .catch(fail);
