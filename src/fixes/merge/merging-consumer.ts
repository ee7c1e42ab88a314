import type { Cluster } from '../../cluster/port.js';
import { createRefinedConsumer } from '../../consumer/consumer.js';
import type { AnyOptions } from '../../consumer/settings.js';
import type { ConsumedRecord, Consumer, ConsumerOptions, HandlerContext } from '../../consumer/types.js';
import { checkDuration, checkText } from '../../option-checks.js';
import { PRODUCER_HEADER } from '../../partitioning/plan/salt.js';
import { checkFunction, refuseOptions } from '../options.js';
import { SendOrderRules, type SequenceGap } from './send-order-rules.js';

const NOT_FOR_MERGING = ['topic', 'orderBy', 'eachKeyBatch', 'maxBatch', 'conflate'] as const;

export interface MergingConsumerOptions<K = Buffer, V = Buffer>
  extends Omit<ConsumerOptions<K, V>, (typeof NOT_FOR_MERGING)[number]> {
  readonly stream: string;
  readonly eachRecord: (record: ConsumedRecord<K, V>, context: HandlerContext) => unknown;
  /** A record that is still not in the log this long after a later one is given up on. Default 30,000. */
  readonly gapTimeoutMs?: number;
  /** Gaps are logged as well. */
  readonly onGap?: (gap: SequenceGap) => void;
}

/**
 * A stream consumer that hands over a salted key's records one at a time, in the order in which their producer sent
 * them. A merge needs all of a key's buckets, so one member of the group reads everything and the others stand by.
 */
export function createMergingConsumer<K = Buffer, V = Buffer>(
  cluster: Cluster,
  options: MergingConsumerOptions<K, V>,
): Consumer {
  refuseOptions('createMergingConsumer', options, NOT_FOR_MERGING);
  const { gapTimeoutMs = 30_000, onGap, eachRecord, ...consuming } = options;
  checkText('stream', options.stream);
  checkDuration('gapTimeoutMs', gapTimeoutMs, 1);
  checkFunction('eachRecord', eachRecord);
  if (onGap !== undefined) checkFunction('onGap', onGap);

  let rules: SendOrderRules;
  const merging: ConsumerOptions<K, V> = {
    ...consuming,
    // With a lane for each producer, every lane is in send order already, and no producer waits behind another.
    orderBy: { header: PRODUCER_HEADER },
    async eachRecord(record, context) {
      try {
        await eachRecord(record, context);
      } finally {
        if (record.headers[PRODUCER_HEADER]) rules.reviewSoon();
      }
    },
  };
  return createRefinedConsumer(cluster, merging as AnyOptions, (stream, context) => {
    rules = new SendOrderRules(stream, context, { gapTimeoutMs, onGap });
    return rules;
  });
}
