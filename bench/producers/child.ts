// Runs one job, in a process of its own, and prints its rate.
import { partitionFor } from '../../src/partitioning/index.js';
import { CLIENTS, type Client } from './clients.js';
import { type Job, type Message, makeMessages, warmUpRecords } from './job.js';

const job: Job = JSON.parse(process.argv[2]);
const client = (await CLIENTS[job.client](job)) as Required<Client>;

/** Returns the work, so that sorting records into lanes is not timed. */
function prepare(messages: Message[]): () => Promise<unknown> {
  const { style } = job;
  if (style === 'bulk') return () => client.sendBulk(messages);
  if ('outstanding' in style) {
    let next = 0;
    const caller = async (): Promise<void> => {
      while (next < messages.length) await client.send(messages[next++]);
    };
    return () => Promise.all(Array.from({ length: style.outstanding }, caller));
  }
  const lanes = Array.from({ length: style.lanes }, (): Message[] => []);
  for (const message of messages) lanes[partitionFor(message.key, job.partitions) % style.lanes].push(message);
  const drain = async (lane: Message[]): Promise<void> => {
    for (let at = 0; at < lane.length; at += style.batch) await client.sendBatch(lane.slice(at, at + style.batch));
  };
  return () => Promise.all(lanes.map(drain));
}

const messages = makeMessages(job);
const [first, ...warmUp] = messages.splice(0, warmUpRecords(job));
await prepare([first])();
await prepare(warmUp)();
const work = prepare(messages);
const startMs = performance.now();
await work();
console.log((job.records / (performance.now() - startMs)) * 1000);
process.exit(0);
