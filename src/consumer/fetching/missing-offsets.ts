import { formatPartition, KeylaneError } from '../../errors.js';
import type { ConsumerContext } from '../context.js';
import { type OwnedPartition, type PartitionStop, plainPartition } from '../owned-partition.js';

/** Why `offset` cannot be read, or undefined when it can after all. */
export async function explainMissingOffset(
  { cluster, settings }: ConsumerContext,
  partition: OwnedPartition,
  offset: number,
): Promise<PartitionStop | undefined> {
  const at = { ...plainPartition(partition), offset };
  const [[earliest], [latest]] = await Promise.all([
    cluster.listOffsets([at], 'earliest'),
    cluster.listOffsets([at], 'latest', 'uncommitted'),
  ]);
  const stopped = (code: string, what: string, then: string): KeylaneError =>
    new KeylaneError(
      `${formatPartition(at)} ${what}. The partition is stopped; others go on. To ${then}, ` +
        `call acceptLoss or run \`keylane accept-loss\` for group ${settings.group}.`,
      { code, at },
    );
  if (offset < earliest.offset) {
    const what = `offsets ${offset}-${earliest.offset - 1} were deleted before they were handled`;
    const error = stopped('RECORDS_EXPIRED', what, `go on from offset ${earliest.offset}`);
    return { error, resumeAt: earliest.offset, remedy: 'expired' };
  }
  if (offset <= latest.offset) return undefined;
  const what = `offset ${offset} is beyond the end of the log (${latest.offset}): it was truncated, or the topic was made anew`;
  const error = stopped('LOG_TRUNCATED', what, `handle it again from offset ${earliest.offset}`);
  return { error, resumeAt: earliest.offset, remedy: 'restart' };
}
