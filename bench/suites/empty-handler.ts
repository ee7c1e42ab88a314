import { peerRow } from '../consumers/rows.js';
import { keysWithHotOne } from '../consumers/traffic.js';
import { type Outcome, race } from '../consumers/trial.js';
import type { Row } from '../row.js';

const faster = (a: Outcome, b: Outcome): Outcome => (a.perSecond > b.perSecond ? a : b);

export async function run(): Promise<Row[]> {
  const { ours, usual, tuned, kafkajs, kafkajsTuned } = await race(
    { partitions: 12, keys: keysWithHotOne(1_000_000, 0, 10_000) },
    { callMs: 0, warmUp: true, limitMs: 6000 },
    {
      ours: { client: 'keylane' },
      usual: { client: 'parallel-consumer' },
      tuned: {
        client: 'parallel-consumer',
        settings: { maxConcurrency: 4, batchSize: 500, messageBufferSize: 20_000, 'max.poll.records': 5000 },
      },
      kafkajs: { client: 'kafkajs' },
      kafkajsTuned: { client: 'kafkajs', settings: { maxBytesPerPartition: 2 ** 17 } },
    },
  );
  const work = 'Empty handler, a million 100 B records';
  return [
    peerRow(work, ours, 'Parallel Consumer, defaults', usual, 2),
    peerRow(work, ours, 'Parallel Consumer, best', faster(usual, tuned), 2),
    peerRow(work, ours, 'KafkaJS, best', faster(kafkajs, kafkajsTuned), 1),
  ];
}
