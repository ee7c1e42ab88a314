import { hostname, userInfo } from 'node:os';
import { type Command, InvalidArgumentError } from 'commander';
import type { Cluster, TopicPartition } from '../cluster/port.js';
import type { Trace } from '../consumer/levers/format.js';
import type { RecordCoordinate } from '../errors.js';
import type { Consent, LeverEffect, Outcome, RecordLever } from '../operations/index.js';
import { addConfirmFlags, type ConfirmFlags, confirm, showEffect } from './confirm.js';
import { addConnectionOptions, type ConnectionFlags, withCluster } from './connection.js';
import { durationMs, jsonOption } from './flags.js';
import { printJson, printLines } from './output.js';

export interface OperationFlags extends ConnectionFlags, ConfirmFlags {}

export interface LeverFlags extends OperationFlags {
  readonly group: string;
  readonly reason?: string;
  readonly timeout?: number;
}

/** `orders:3:41`, or `orders[3] offset 41` as it stands in a log. */
const PLACE = /^([\w.-]+)(?::(\d{1,9})|\[(\d{1,9})\])(?:(?::| +offset +)(\d{1,15}))?:?$/i;

export function readPlace(text: string): (TopicPartition & { readonly offset?: number }) | undefined {
  const [, topic, plain, bracketed, offset] = PLACE.exec(text.trim()) ?? [];
  if (topic === undefined) return undefined;
  return { topic, partition: Number(plain ?? bracketed), offset: offset === undefined ? undefined : Number(offset) };
}

export function coordinate(text: string): RecordCoordinate {
  const place = readPlace(text);
  if (place?.offset !== undefined) return place as RecordCoordinate;
  throw new InvalidArgumentError('Write it as TOPIC:PARTITION:OFFSET, such as orders:3:41.');
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no entry in /etc/passwd.
    return `uid ${process.getuid?.()}`;
  }
}

export function traceOf({ reason }: Pick<LeverFlags, 'reason'>): Trace {
  return { by: `${userName()}@${hostname()}`, reason };
}

export function addOperationFlags(command: Command): Command {
  return addConnectionOptions(addConfirmFlags(command).addOption(jsonOption()));
}

export function addLeverFlags(command: Command): Command {
  command
    .requiredOption('--group <group>', 'the consumer group')
    .option('--reason <text>', "kept in the trace and in the member's log")
    .option('--timeout <time>', "how long to wait for the member's answer (default 30s)", durationMs);
  return addOperationFlags(command);
}

export interface Operation<Effect> {
  run(cluster: Cluster, consent: Consent<Effect>): Promise<Outcome<Effect>>;
  describe(effect: Effect): string[];
  readonly question: string;
  done(effect: Effect): string;
}

/** Shows the effect, asks, and acts. */
export async function runOperation<Effect>(flags: OperationFlags, operation: Operation<Effect>): Promise<void> {
  let isShown = false;
  const ask = (effect: Effect): Promise<boolean> => {
    isShown = true;
    showEffect(operation.describe(effect), flags);
    return confirm(operation.question, flags);
  };
  const outcome = await withCluster(flags, (cluster) => operation.run(cluster, { confirm: ask }));
  if (flags.json) printJson(outcome);
  else if (outcome.applied) printLines(operation.done(outcome));
  else if (!isShown) printLines(operation.describe(outcome));
}

export interface LeverWords {
  readonly summary: string;
  readonly description: string;
  readonly question: string;
  readonly done: string;
}

export function registerLever(program: Command, lever: RecordLever, words: LeverWords): void {
  const command = program
    .command(lever)
    .summary(words.summary)
    .description(words.description)
    .argument('<record>', 'TOPIC:PARTITION:OFFSET of a record that is next in its key', coordinate);
  addLeverFlags(command)
    .addHelpText('after', `\nExample:\n  keylane ${lever} orders:3:41 --group billing --reason "ticket 812"`)
    .action(async (at: RecordCoordinate, flags: LeverFlags) => {
      const [{ pullLever }, { leverLines }] = await Promise.all([
        import('../operations/levers/pull-lever.js'),
        import('../report/terminal/effects.js'),
      ]);
      const options = { group: flags.group, lever, at, timeoutMs: flags.timeout, ...traceOf(flags) };
      await runOperation<LeverEffect>(flags, {
        run: (cluster, consent) => pullLever(cluster, { ...options, ...consent }),
        describe: leverLines,
        question: words.question,
        done: () => words.done,
      });
    });
}
