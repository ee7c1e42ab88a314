import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { JournalReader } from '../../../scripts/faults/journal.js';
import { guaranteeChecker } from '../../../src/testing/index.js';
import { waitFor } from '../../support/helpers.js';
import { keyOf } from './keys.js';

type Target = { readonly stream: string } | { readonly topic: string };
type Job =
  { readonly perSecond: number } | { readonly group: string; readonly journal: string; readonly isLagging: boolean };
export type Role = Job & { readonly name: string; readonly brokers: string[]; readonly target: Target };

const PRODUCERS = ['p0', 'p1', 'p2'];
const RECORDS_PER_SECOND = 5_000;

/** Producer and consumer processes on one topic or stream, and the judge of what they did. */
export class Workload {
  readonly directory = mkdtempSync(join(tmpdir(), 'keylane-streams-'));
  readonly #workers = new Map<string, ChildProcess>();
  /** For each producer and send: its coordinate, or why it failed. */
  #results = [];

  constructor(
    private readonly brokers: string[],
    private readonly target: Target,
  ) {}

  async startProducers(): Promise<void> {
    await Promise.all(PRODUCERS.map((name) => this.#start(name, { perSecond: RECORDS_PER_SECOND / PRODUCERS.length })));
  }

  startMember(group: string, name: string, isLagging: boolean): Promise<void> {
    const journal = join(this.directory, group);
    writeFileSync(journal, '', { flag: 'a' });
    return this.#start(name, { group, journal, isLagging });
  }

  signal(name: string, signal: NodeJS.Signals): void {
    this.#workers.get(name).kill(signal);
    if (signal === 'SIGKILL') this.#workers.delete(name);
  }

  /** Returns the messages of the sends that failed. Lagging members then catch up. */
  async endProducers(): Promise<string[]> {
    this.#results = await Promise.all(PRODUCERS.map((name) => this.end(name)));
    for (const worker of this.#workers.values()) worker.send('hurry');
    return this.#results.flat().filter((result) => typeof result === 'string');
  }

  async end(name: string) {
    const worker = this.#workers.get(name);
    worker.send('end');
    const [{ result }] = await once(worker, 'message');
    this.signal(name, 'SIGKILL');
    return result;
  }

  /** Waits until the group has handled everything, or has stood still for a minute. */
  async judge(group: string) {
    const check = guaranteeChecker();
    const firstIds = {};
    const confirmations = [];
    for (const [index, producer] of PRODUCERS.entries()) {
      for (const [count, result] of this.#results[index].entries()) {
        const id = check.sent(keyOf(producer, count));
        firstIds[producer] ??= id;
        if (typeof result === 'string') check.sendFailed(id);
        else confirmations.push([id, result]);
      }
    }
    // The checker takes quadratic time over confirmations that are far out of the log's order.
    confirmations.sort(([, a], [, b]) => a.offset - b.offset);
    for (const [id, at] of confirmations) check.confirmed(id, at);
    const journal = new JournalReader(join(this.directory, group));
    let movedMs = performance.now();
    await waitFor(() => {
      for (const { events } of journal.read()) {
        movedMs = performance.now();
        for (const event of events) {
          if (event[0] === 'lost') check.memberLost(event[1]);
          if (event[0] === 'finished') check.finished(firstIds[event[2]] + event[3], event[1]);
        }
      }
      return check.outstanding === 0 || performance.now() - movedMs > 60_000;
    }, 600_000);
    journal.close();
    return check.report();
  }

  close(): void {
    for (const name of this.#workers.keys()) this.signal(name, 'SIGKILL');
    rmSync(this.directory, { recursive: true, force: true });
  }

  async #start(name: string, job: Job): Promise<void> {
    const role = JSON.stringify({ ...job, name, brokers: this.brokers, target: this.target });
    const worker = fork(new URL('worker.ts', import.meta.url), [role], { execArgv: ['--import', 'tsx'] });
    this.#workers.set(name, worker);
    const [word] = await Promise.race([once(worker, 'message'), once(worker, 'exit')]);
    if (word !== 'ready') throw new Error(`${name} ended with ${word} before it was ready.`);
  }
}
