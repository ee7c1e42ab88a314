import { partitionFor } from '../../src/partitioning/index.js';
import { type GuaranteeReport, guaranteeChecker } from '../../src/testing/index.js';
import type { JournalEvent, JournalLine } from './journal.js';
import type { MemorySample } from './memory.js';
import { CONCURRENCY, PARTITIONS, TOPIC } from './workload.js';

interface Sends {
  /** The checker's id of each send, in order. */
  readonly ids: number[];
  readonly unanswered: Set<number>;
}

interface Hold {
  readonly worker: string;
  readonly partition: number;
  /** Handlers that it has started since another member got the partition. */
  startsAsZombie: number | undefined;
}

/** Feeds the journal to the guarantee checker, and adds what only a campaign can see. */
export class Judge {
  readonly memory = new Map<string, MemorySample[]>();
  readonly #problems: string[] = [];
  readonly #checker = guaranteeChecker({ placement: (key) => partitionFor(key, PARTITIONS, 'java') });
  readonly #sends = new Map<string, Sends>();
  readonly #holds = new Map<string, Hold>();
  readonly #lastHandledId = new Map<string, number>();
  readonly #committed = new Array<number>(PARTITIONS).fill(0);
  /** By partition: the offset after the last confirmed record. */
  readonly #ends = new Array<number>(PARTITIONS).fill(0);
  sent = 0;
  confirmed = 0;

  take({ worker, events }: JournalLine): void {
    for (const event of events) this.#take(worker, event);
  }

  /**
   * Returns a test of whether all is well again: each of these workers has got on with a record sent after this
   * call, and whatever was sent before it is answered, handled and committed.
   */
  watchRecovery(workers: readonly string[]): () => boolean {
    const firstNewId = this.sent;
    let ends: number[] | undefined;
    return () => {
      const isWaiting = ({ unanswered: [oldest] }: Sends): boolean => oldest < firstNewId;
      if ([...this.#sends.values()].some(isWaiting)) return false;
      ends ??= [...this.#ends];
      return (
        ends.every((end, partition) => this.#committed[partition] >= end) &&
        workers.every((worker) => (this.#lastHandledId.get(worker) ?? -1) >= firstNewId)
      );
    };
  }

  verdict(): { report: GuaranteeReport; problems: string[] } {
    const report = this.#checker.report();
    return { report, problems: [...report.examples, ...this.#problems.slice(0, 10)] };
  }

  #take(worker: string, event: JournalEvent): void {
    const checker = this.#checker;
    switch (event[0]) {
      case 'sent': {
        const { ids, unanswered } = this.#sendsOf(worker);
        ids.push(checker.sent(event[1]));
        unanswered.add(this.sent++);
        return;
      }
      case 'confirmed': {
        const [, count, partition, offset] = event;
        const id = this.#answered(worker, count);
        checker.confirmed(id, { topic: TOPIC, partition, offset });
        this.#ends[partition] = Math.max(this.#ends[partition], offset + 1);
        this.#lastHandledId.set(worker, id);
        this.confirmed++;
        return;
      }
      case 'refused':
        checker.sendFailed(this.#answered(worker, event[1]));
        this.#problems.push(`A send of ${worker} failed: ${event[2]}`);
        return;
      case 'assigned':
        this.#assigned(event[1], { worker, partition: event[2], startsAsZombie: undefined });
        return;
      case 'released':
        if (this.#holds.get(event[1])?.startsAsZombie !== undefined) {
          this.#problems.push(`${event[1]} had a partition at the same time as another member, and never noticed.`);
        }
        this.#holds.delete(event[1]);
        return;
      case 'lost':
        this.#lose(event[1]);
        return;
      case 'started':
        this.#started(event[1], this.#sendsOf(event[2]).ids[event[3]]);
        return;
      case 'finished': {
        const id = this.#sendsOf(event[2]).ids[event[3]];
        checker.finished(id, event[1]);
        this.#lastHandledId.set(worker, id);
        return;
      }
      case 'committed':
        checker.committed({ topic: TOPIC, partition: event[1], offset: event[2] });
        this.#committed[event[1]] = event[2];
        return;
      case 'memory':
        if (!this.memory.has(worker)) this.memory.set(worker, []);
        this.memory.get(worker)?.push({ liveBytes: event[1], residentBytes: event[2] });
        return;
      case 'killed':
        this.#killed(event[1]);
    }
  }

  #sendsOf(producer: string): Sends {
    if (!this.#sends.has(producer)) this.#sends.set(producer, { ids: [], unanswered: new Set() });
    return this.#sends.get(producer) as Sends;
  }

  #answered(producer: string, count: number): number {
    const { ids, unanswered } = this.#sendsOf(producer);
    unanswered.delete(ids[count]);
    return ids[count];
  }

  #assigned(name: string, hold: Hold): void {
    for (const [earlierName, earlier] of this.#holds) {
      if (earlier.partition !== hold.partition) continue;
      earlier.startsAsZombie ??= 0;
      this.#checker.memberLost(earlierName);
    }
    this.#holds.set(name, hold);
  }

  #started(name: string, id: number): void {
    this.#checker.started(id, name);
    const hold = this.#holds.get(name);
    // A member can freeze between starting its handlers and writing that down.
    if (hold?.startsAsZombie !== undefined && ++hold.startsAsZombie === CONCURRENCY + 1) {
      this.#problems.push(`${name} went on starting handlers on partition ${hold.partition} after it had moved.`);
    }
  }

  #lose(name: string): void {
    this.#checker.memberLost(name);
    this.#holds.delete(name);
  }

  #killed(worker: string): void {
    for (const [name, hold] of this.#holds) if (hold.worker === worker) this.#lose(name);
    const { unanswered } = this.#sendsOf(worker);
    for (const id of unanswered) this.#checker.sendFailed(id);
    unanswered.clear();
  }
}
