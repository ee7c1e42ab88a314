import { availableParallelism } from 'node:os';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { ReadJob } from '../job.js';
import type { Table } from '../table.js';
import type { BlockResult } from './block-parser.js';
import type { Block, Layout } from './layout.js';
import type { ThreadReply, ThreadRequest, ThreadSetup } from './parser-thread.js';

/** A thread takes about as long to start as this much takes to parse. */
export const THREADS_FROM_BYTES = 24 * 2 ** 20;
/** Beyond these, the one thread that counts is the limit. */
const MAX_THREADS = 4;
/** Enough that a thread has work while the main one parses or counts a block. */
const BLOCKS_PER_THREAD = 4;

export interface Task {
  readonly table: Table;
  readonly block: Block;
  result?: BlockResult;
}

interface Thread {
  readonly worker: Worker;
  readonly port: MessagePort;
  readonly tasks: Task[];
  isReady: boolean;
}

/** Threads that parse blocks. One that cannot start, as inside a bundle, is never ready and so gets no work. */
export class ParserPool {
  readonly #threads: Thread[];
  #wake: (() => void) | undefined;
  #failure: Error | undefined;

  /** The threads start at once, but keep the process alive only from `begin` on. */
  constructor(busyCores = 1) {
    const count = Math.min(MAX_THREADS, Math.max(0, availableParallelism() - busyCores));
    this.#threads = Array.from({ length: count }, () => this.#start());
  }

  begin(layout: Layout, job: ReadJob): this {
    for (const thread of this.#threads) {
      thread.port.postMessage({ layout, job } satisfies ThreadSetup);
      thread.port.on('message', (reply) => this.#accept(thread, reply));
      thread.worker.ref();
    }
    return this;
  }

  /** How many blocks are worth having in hand. */
  get depth(): number {
    return 1 + (BLOCKS_PER_THREAD + 2) * this.#threads.filter(({ isReady }) => isReady).length;
  }

  get hasRoom(): boolean {
    return this.#freeThread() !== undefined;
  }

  /** False when every thread is busy. */
  offer(task: Task): boolean {
    const thread = this.#freeThread();
    thread?.tasks.push(task);
    thread?.port.postMessage({ state: task.table.state, block: task.block } satisfies ThreadRequest);
    return thread !== undefined;
  }

  /** Takes the replies that are there, without a turn of the event loop. */
  collect(): void {
    for (const thread of this.#threads) {
      for (let reply = receiveMessageOnPort(thread.port); reply; reply = receiveMessageOnPort(thread.port)) {
        this.#accept(thread, reply.message);
      }
    }
  }

  async resultOf(task: Task): Promise<BlockResult> {
    while (!task.result) {
      if (this.#failure) throw this.#failure;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    return task.result;
  }

  close(): void {
    for (const { worker, port } of this.#threads) {
      port.close();
      void worker.terminate();
    }
  }

  #freeThread(): Thread | undefined {
    return this.#threads.find(({ isReady, tasks }) => isReady && tasks.length < BLOCKS_PER_THREAD);
  }

  #start(): Thread {
    const { port1: port, port2 } = new MessageChannel();
    const worker = new Worker(new URL('./parser-thread.js', import.meta.url), {
      workerData: port2,
      transferList: [port2],
    });
    const thread: Thread = { worker, port, tasks: [], isReady: false };
    worker.unref();
    worker.on('error', (error) => {
      if (thread.isReady) this.#failure = error;
      this.#wake?.();
    });
    return thread;
  }

  #accept(thread: Thread, reply: ThreadReply): void {
    if (reply === 'ready') thread.isReady = true;
    else {
      const task = thread.tasks.shift() as Task;
      task.table.state = reply.state;
      task.result = reply.result;
    }
    this.#wake?.();
  }
}
