import { type MessagePort, workerData } from 'node:worker_threads';
import type { ReadJob } from '../job.js';
import { Table, type TableState } from '../table.js';
import { BlockParser, type BlockResult } from './block-parser.js';
import type { Block, Layout } from './layout.js';

export interface ThreadSetup {
  readonly layout: Layout;
  readonly job: ReadJob;
}
export type ThreadRequest = { readonly state: TableState; readonly block: Block };
export type ThreadReply = 'ready' | { readonly state: TableState; readonly result: BlockResult };

const port: MessagePort = workerData;

port.once('message', ({ layout, job }: ThreadSetup) => {
  const parser = new BlockParser(layout, job);
  const table = new Table(job.width);
  port.on('message', ({ state, block }: ThreadRequest) => {
    table.state = state;
    const result = parser.parse(table, block);
    port.postMessage({ state: table.state, result } satisfies ThreadReply);
  });
});
port.postMessage('ready' satisfies ThreadReply);
