import { sleep } from '../../clock.js';
import type { Cluster } from '../../cluster/port.js';
import type { OffsetRange } from '../../cluster/read-ranges.js';
import { formatCoordinate, type RecordCoordinate } from '../../errors.js';
import { type Cut, cutAt, cutOf } from '../cut.js';
import { NO_HEADER, readEpochHeader } from '../epoch-header.js';
import { refusal } from './refusal.js';
import { edgesOf, logRanges, visitRecords } from './topic-sample.js';

const WATCH_MS = 1000;

interface ForeignRecord extends RecordCoordinate {
  readonly timestamp: number;
}

/** Among each range's last records, those with a key that no stream producer wrote. */
async function foreignRecords(cluster: Cluster, ranges: readonly OffsetRange[]): Promise<ForeignRecord[]> {
  const found: ForeignRecord[] = [];
  await visitRecords(cluster, edgesOf(ranges, 'last'), ({ key, headers, offset, timestamp }, { topic, partition }) => {
    if (key !== null && readEpochHeader(headers) === NO_HEADER) found.push({ topic, partition, offset, timestamp });
  });
  return found;
}

function foreignWriter(at: RecordCoordinate, when: string, wait = ''): Error {
  return refusal(
    'FOREIGN_WRITER',
    `A client that does not follow the stream wrote ${formatCoordinate(at)} ${when}. It would go on putting keys where they used to be.`,
    `Move it to createProducer(cluster, { stream })${wait}. ` +
      'If it must stay another client, stop it and use "keylane resize".',
  );
}

export async function refuseForeignWritesSince(
  cluster: Cluster,
  ranges: readonly OffsetRange[],
  since: Cut,
): Promise<void> {
  const now = await logRanges(cluster, ranges);
  const [written] = await foreignRecords(
    cluster,
    now.map((range) => ({ ...range, from: Math.max(range.from, cutAt(since, range)) })),
  );
  if (written) throw foreignWriter(written, 'just now');
}

export function endsOf(ranges: readonly OffsetRange[]): Cut {
  return cutOf(ranges.map(({ topic, partition, to }) => ({ topic, partition, offset: to })));
}

/** Records from before the adoption prove no writer, so where there are any it watches for new ones. */
export async function refuseForeignWriters(
  cluster: Cluster,
  ranges: readonly OffsetRange[],
  adopted: Cut,
  quietMs: number,
): Promise<void> {
  const found = await foreignRecords(cluster, ranges);
  if (found.length === 0) return;
  const nowMs = cluster.clock.nowMs();
  const recent = found.findLast((at) => at.offset >= cutAt(adopted, at) && Math.abs(nowMs - at.timestamp) < quietMs);
  if (recent) {
    const seconds = Math.ceil(quietMs / 1000);
    throw foreignWriter(recent, `in the last ${seconds} s`, `, and wait ${seconds} s or lower --quiet-for (quietMs)`);
  }
  await sleep(cluster.clock, WATCH_MS);
  await refuseForeignWritesSince(cluster, ranges, endsOf(ranges));
}
