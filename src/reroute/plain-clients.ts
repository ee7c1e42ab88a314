import type { Cluster } from '../cluster/port.js';
import { hasCode, KeylaneError } from '../errors.js';
import { controlTopicOf, MAX_STREAM_LENGTH } from '../partitioning/plan/names.js';
import { ControlLog } from './control/control-log.js';
import type { StreamHistory } from './history.js';

/** The stream that a topic belongs to. A stream's topics are named `STREAM` and `STREAM.something`. */
export async function streamOf(cluster: Cluster, topic: string): Promise<StreamHistory | undefined> {
  const parts = topic.split('.');
  const names = parts.map((_, index) => parts.slice(0, index + 1).join('.'));
  const candidates = names.filter((name) => name !== '' && name.length <= MAX_STREAM_LENGTH);
  const histories = await Promise.all(
    candidates.map((stream) =>
      new ControlLog(cluster, stream).read().catch((error) => {
        // A client whose rights end at its own topic is refused names that do not exist, too.
        if (hasCode(error, 'TOPIC_AUTHORIZATION_FAILED')) return undefined;
        throw error;
      }),
    ),
  );
  return histories.find(
    (history) => history && (history.extents.has(topic) || controlTopicOf(history.plan.stream) === topic),
  );
}

function belongsToStream(topic: string, { plan }: StreamHistory, danger: string): KeylaneError {
  return new KeylaneError(
    `Topic "${topic}" belongs to stream "${plan.stream}", and ${danger}. Use { stream: '${plan.stream}' } instead.`,
    { code: 'TOPIC_IS_STREAM' },
  );
}

/** For a producer of a plain topic. */
export async function refuseStreamTopic(cluster: Cluster, topic: string): Promise<void> {
  const history = await streamOf(cluster, topic);
  if (history) throw belongsToStream(topic, history, 'a producer that does not follow its plan would misplace keys');
}

/** For a consumer of plain topics. Until its first change, a stream's topic can be read like any other. */
export async function refuseChangedStreams(cluster: Cluster, topics: readonly string[]): Promise<void> {
  await Promise.all(
    topics.map(async (topic) => {
      const history = await streamOf(cluster, topic);
      if (!history?.extents.has(topic) || (history.current.number === 0 && !history.open)) return;
      throw belongsToStream(topic, history, 'a consumer that does not know its changes would handle keys out of order');
    }),
  );
}
