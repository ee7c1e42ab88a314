import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { guaranteeChecker } from 'keylane/testing';
import { mavenClassPath } from '../../scripts/kafka/jars.js';
import { inTurns } from '../turns.js';
import { type Job, LOG_FIELDS } from './job.js';
import { type Backlog, brokers, type Keys, type Traffic, withBacklog } from './traffic.js';

const PARALLEL_CONSUMER = 'io.confluent.parallelconsumer:parallel-consumer-core:0.5.3.3';

export interface Contender extends Partial<Pick<Job, 'limitMs'>> {
  readonly client: 'keylane' | 'kafkajs' | 'confluent' | 'parallel-consumer';
  readonly settings?: Job['settings'];
}

export type Handler = Pick<Job, 'callMs'> & Partial<Pick<Job, 'recordMs' | 'warmUp' | 'limitMs'>>;

export interface Outcome {
  /** From the start of the first call to the end of the last. */
  readonly elapsedMs: number;
  readonly perSecond: number;
  readonly allHandlersMs: number;
  readonly longestKeyMs: number;
  /** By id; NaN for a record that did not finish. */
  readonly endsMs: Float64Array;
  readonly lastEndMs: number;
  /** What the member said of itself. */
  readonly figures: Readonly<Record<string, number>>;
}

const member = (name: string): string => fileURLToPath(new URL(`members/${name}`, import.meta.url));

async function commandFor({ client }: Contender, job: Job): Promise<[string, string[]]> {
  if (client !== 'parallel-consumer') {
    const profile = process.env.BENCH_PROFILE ? ['--cpu-prof'] : [];
    return [process.execPath, [...profile, '--import', 'tsx', member('node-member.ts'), client, JSON.stringify(job)]];
  }
  const classPath = await mavenClassPath('parallel-consumer-0.5.3.3', [PARALLEL_CONSUMER]);
  const { settings, ...rest } = job;
  const pairs = Object.entries({ ...rest, ...settings }).map(([name, value]) => `${name}=${value}`);
  return ['java', ['-cp', classPath, '-Xms2g', '-XX:+UseParallelGC', member('ParallelMember.java'), ...pairs]];
}

/** Throws unless the log keeps each key's order and repeats nothing. */
function judge(log: Float64Array, keys: Keys, figures: Outcome['figures']): Outcome {
  const checker = guaranteeChecker();
  for (const key of keys) checker.sent(key);
  const endsMs = new Float64Array(keys.length).fill(Number.NaN);
  const msByKey = new Map<string | null, number>();
  let firstStartMs = Number.POSITIVE_INFINITY;
  let lastEndMs = 0;
  let allHandlersMs = 0;
  let longestKeyMs = 0;
  for (let at = 0; at < log.length; at += LOG_FIELDS) {
    const [id, startMs, endMs] = log.subarray(at, at + LOG_FIELDS);
    checker.finished(id);
    endsMs[id] = endMs;
    if (endMs === 0) continue;
    firstStartMs = Math.min(firstStartMs, startMs);
    lastEndMs = Math.max(lastEndMs, endMs);
    allHandlersMs += endMs - startMs;
    if (keys[id] === null) continue;
    const keyMs = (msByKey.get(keys[id]) ?? 0) + endMs - startMs;
    msByKey.set(keys[id], keyMs);
    longestKeyMs = Math.max(longestKeyMs, keyMs);
  }
  const elapsedMs = lastEndMs - firstStartMs;
  const perSecond = (checker.assert().handled / elapsedMs) * 1000;
  return { elapsedMs, perSecond, allHandlersMs, longestKeyMs, endsMs, lastEndMs, figures };
}

/** Runs one member in a process of its own. `onJoined` is where live traffic starts. */
export async function runTrial(
  traffic: Traffic,
  handler: Handler,
  contender: Contender,
  onJoined?: () => void,
): Promise<Outcome> {
  const { topic, partitions, keys } = traffic;
  const group = `bench-${randomUUID()}`;
  const logFile = join(tmpdir(), group);
  const { settings = {}, limitMs = handler.limitMs ?? 300_000 } = contender;
  const common = { brokers, topic, group, partitions, records: keys.length, recordMs: 0, warmUp: false, logFile };
  const child = spawn(...(await commandFor(contender, { ...common, ...handler, limitMs, settings })));
  let errors = '';
  let lastLine = '';
  child.stderr.on('data', (text) => {
    errors += text;
  });
  createInterface(child.stdout).on('line', (line) => {
    if (line === 'joined' && lastLine === '') onJoined?.();
    lastLine = line;
  });
  const [exitCode] = await once(child, 'close');
  if (exitCode !== 0) throw new Error(`${contender.client} failed:\n${errors}`);
  const bytes = new Uint8Array(await readFile(logFile));
  await rm(logFile);
  return judge(new Float64Array(bytes.buffer), keys, JSON.parse(lastLine));
}

/** The share reached of the larger of (all handler time ÷ slots) and the longest key's handler time. */
export function shareOfLimit({ allHandlersMs, longestKeyMs, elapsedMs }: Outcome, slots: number): number {
  return Math.max(allHandlersMs / slots, longestKeyMs) / elapsedMs;
}

/** Each contender's median run on one backlog. */
export function race<Name extends string>(
  backlog: Backlog,
  handler: Handler,
  contenders: Record<Name, Contender>,
): Promise<Record<Name, Outcome>> {
  return withBacklog(backlog, (traffic) => {
    const runs = Object.entries<Contender>(contenders).map(([name, contender]) => [
      name,
      () => runTrial(traffic, handler, contender),
    ]);
    return inTurns<Name, Outcome>(Object.fromEntries(runs), (outcome) => outcome.perSecond);
  });
}
