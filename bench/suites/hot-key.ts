import { HOT_KEY, keysWithHotOne, sendLive, withTopic } from '../consumers/traffic.js';
import { type Contender, runTrial } from '../consumers/trial.js';
import { mebibytes, type Row, times, whole } from '../row.js';
import { inTurns } from '../turns.js';

const PER_SECOND = 2000;
const SECONDS = 60;
const VALUE_BYTES = 2048;
const BUFFER_BYTES = 8 * 2 ** 20;

const KEYLANE: Contender = { client: 'keylane', settings: { concurrency: 64, maxBufferedBytes: BUFFER_BYTES } };
const PEER: Contender = {
  client: 'parallel-consumer',
  settings: { maxConcurrency: 64, messageBufferSize: BUFFER_BYTES / VALUE_BYTES },
};

interface Waits {
  readonly p99Ms: number;
  readonly figures: Readonly<Record<string, number>>;
}

/** From send to the handler's end, for all but the hot key. A record still waiting at the end counts as done then. */
function neighboursWaits(contender: Contender, hotShare: number): Promise<Waits> {
  const keys = keysWithHotOne(PER_SECOND * SECONDS, hotShare, 10_000);
  return withTopic(12, keys, async (traffic) => {
    let sending: Promise<Float64Array> | undefined;
    const handler = { callMs: 10, limitMs: (SECONDS + 3) * 1000 };
    const { endsMs, lastEndMs, figures } = await runTrial(traffic, handler, contender, () => {
      sending = sendLive(traffic, PER_SECOND, VALUE_BYTES);
    });
    const sentMs = (await sending) as Float64Array;
    const waits = sentMs.map((ms, id) => (endsMs[id] || lastEndMs) - ms).filter((_, id) => keys[id] !== HOT_KEY);
    return { p99Ms: waits.sort()[Math.floor(waits.length * 0.99)], figures };
  });
}

export async function run(): Promise<Row[]> {
  const { calm, hot, peer } = await inTurns(
    {
      calm: () => neighboursWaits(KEYLANE, 0),
      hot: () => neighboursWaits(KEYLANE, 0.3),
      peer: () => neighboursWaits(PEER, 0.3),
    },
    ({ p99Ms }) => p99Ms,
  );
  const work = "Neighbours' p99 beside a 30% key";
  const measured = `${hot.p99Ms.toFixed(1)} ms`;
  const ratio = peer.p99Ms / hot.p99Ms;
  const { mostBufferedBytes, rereadBytes } = hot.figures;
  return [
    {
      work,
      measured: `${measured}, ${times(hot.p99Ms / calm.p99Ms)}`,
      against: `with no hot key ${calm.p99Ms.toFixed(1)} ms`,
      target: '≤ 2×',
      met: hot.p99Ms <= 2 * calm.p99Ms,
    },
    {
      work,
      measured: `${measured}, ${times(ratio)} lower`,
      against: `Parallel Consumer, equal buffer, at least ${whole(peer.p99Ms)} ms`,
      target: '≥ 100× lower',
      met: ratio >= 100,
      bar: { label: `${work}: Parallel Consumer`, times: ratio },
    },
    {
      work: 'Buffer beside a 30% key',
      measured: `${mebibytes(mostBufferedBytes)} at most; ${mebibytes(rereadBytes)} read again`,
      target: `≤ ${mebibytes(BUFFER_BYTES)}`,
      met: mostBufferedBytes <= BUFFER_BYTES,
    },
  ];
}
