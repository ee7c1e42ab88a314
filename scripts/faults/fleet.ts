import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { JournalWriter } from './journal.js';
import type { WorkerSettings } from './workload.js';

const WORKER = fileURLToPath(new URL('./worker.ts', import.meta.url));
const STOP_TIMEOUT_MS = 60_000;

export type Role = WorkerSettings['role'];

export interface Worker {
  readonly role: Role;
  readonly slot: number;
  readonly name: string;
  readonly child: ChildProcess;
}

type SharedSettings = Omit<WorkerSettings, 'role' | 'slot' | 'name'>;

/** The producer and consumer processes. */
export class Fleet {
  readonly problems: string[] = [];
  readonly #running = new Set<Worker>();
  readonly #settings: SharedSettings;
  readonly #log: number;
  readonly #journal: JournalWriter;
  #started = 0;

  constructor(settings: SharedSettings, logFile: string) {
    this.#settings = settings;
    this.#log = openSync(logFile, 'a');
    this.#journal = new JournalWriter(settings.journal, 'campaign');
  }

  workers(role: Role): Worker[] {
    return [...this.#running].filter((worker) => worker.role === role);
  }

  start(role: Role, slot: number): void {
    const name = `${role[0]}${++this.#started}`;
    const settings: WorkerSettings = { ...this.#settings, seed: this.#settings.seed + this.#started, role, slot, name };
    const child = fork(WORKER, [JSON.stringify(settings)], {
      execArgv: ['--import', 'tsx', '--expose-gc'],
      stdio: ['ignore', this.#log, this.#log, 'ipc'],
    });
    const worker = { role, slot, name, child };
    this.#running.add(worker);
    child.once('exit', (code, signal) => {
      if (this.#running.delete(worker)) this.problems.push(`${role} ${name} ended by itself (${code ?? signal}).`);
    });
  }

  async kill(worker: Worker): Promise<void> {
    await this.#end(worker, 'SIGKILL');
    await this.#journal.add(['killed', worker.name]);
  }

  /** The worker must end by itself, which it cannot while keylane holds a timer or a socket. */
  async stop(worker: Worker): Promise<void> {
    const impatience = setTimeout(() => worker.child.kill('SIGKILL'), STOP_TIMEOUT_MS);
    await this.#end(worker, 'SIGTERM');
    clearTimeout(impatience);
    const { exitCode, signalCode } = worker.child;
    if (exitCode !== 0) this.problems.push(`${worker.role} ${worker.name} stopped badly (${exitCode ?? signalCode}).`);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#running].map((worker) => this.#end(worker, 'SIGKILL')));
    closeSync(this.#log);
    this.#journal.close();
  }

  async #end(worker: Worker, signal: NodeJS.Signals): Promise<void> {
    if (this.#running.delete(worker) && worker.child.kill(signal)) await once(worker.child, 'exit');
  }
}
