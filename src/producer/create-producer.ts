import { type Cluster, COMPRESSIONS } from '../cluster/port.js';
import { KeylaneError } from '../errors.js';
import { defaultLogger } from '../logger.js';
import { checkDuration, checkInteger, checkOptionNames, checkText, invalidOption } from '../option-checks.js';
import { topicNameProblem } from '../partitioning/plan/names.js';
import { schemeNamed } from '../partitioning/schemes.js';
import { refuseStreamTopic } from '../reroute/plain-clients.js';
import { StreamRouter } from '../reroute/producer/stream-router.js';
import { DeliveryCore } from './delivery-core.js';
import { Intake } from './intake.js';
import { OrderedProducer } from './ordered-producer.js';
import { PendingSends } from './pending-sends.js';
import { RecordEncoder, type Serializers } from './record-encoder.js';
import type { RouterContext } from './routing.js';
import { TopicRouter } from './topic-router.js';
import type { Bytes, Producer, ProducerOptions } from './types.js';

const DEFAULTS = {
  topic: undefined,
  stream: undefined,
  partitioner: undefined,
  keySerializer: undefined,
  valueSerializer: undefined,
  compression: 'none',
  deliveryTimeoutMs: 120_000,
  lingerMs: 0,
  maxBufferedBytes: 32 * 2 ** 20,
  maxWaitingBytes: 512 * 2 ** 20,
  metadataMaxAgeMs: 5_000,
  onPartitionCountChange: undefined,
  logger: defaultLogger,
} as const satisfies Record<keyof ProducerOptions, unknown>;

function checkDestination({ topic, stream }: Pick<ProducerOptions, 'topic' | 'stream'>): string {
  if ((topic === undefined) === (stream === undefined)) {
    throw new KeylaneError('createProducer needs either a topic or a stream.', { code: 'INVALID_OPTION' });
  }
  const option = topic === undefined ? 'stream' : 'topic';
  const name = checkText(option, topic ?? stream);
  const problem = topicNameProblem(name);
  if (problem) throw invalidOption(option, `a legal topic name (${problem})`, name);
  return name;
}

function checkSerializer(name: string, serializer: unknown): Serializers['key'] {
  const candidate = serializer as Serializers['key'];
  if (typeof candidate === 'object' && candidate !== null && 'serdeType' in candidate) {
    throw invalidOption(name, 'wrapped, as in serializers.schemaRegistry({ serializer })', candidate.constructor.name);
  }
  if (candidate === undefined || typeof candidate?.serialize === 'function') return candidate;
  throw invalidOption(name, 'an object with a serialize method', serializer);
}

/** Checks the options at once, and connects on the first send. */
export function createProducer<K = Bytes, V = Bytes>(cluster: Cluster, options: ProducerOptions<K, V>): Producer<K, V> {
  if (typeof cluster?.openWriter !== 'function') {
    throw invalidOption('cluster', 'what `await connect(…)` or `memoryCluster()` returns', typeof cluster);
  }
  const name = checkDestination(options ?? {});
  checkOptionNames('createProducer', options, Object.keys(DEFAULTS));
  const { stream, compression = DEFAULTS.compression, logger = DEFAULTS.logger, onPartitionCountChange } = options;
  const partitioner = options.partitioner as RouterContext['partitioner'];
  if (partitioner !== undefined && typeof partitioner !== 'function') schemeNamed(partitioner);
  if (!COMPRESSIONS.includes(compression))
    throw invalidOption('compression', `one of ${COMPRESSIONS.join(', ')}`, compression);
  const duration = (option: keyof typeof DEFAULTS, minMs: number): number =>
    checkDuration(option, options[option] ?? DEFAULTS[option], minMs);
  const size = (option: keyof typeof DEFAULTS, min: number): number =>
    checkInteger(option, options[option] ?? DEFAULTS[option], min);
  const serializers = {
    key: checkSerializer('keySerializer', options.keySerializer),
    value: checkSerializer('valueSerializer', options.valueSerializer),
  };
  const lingerMs = duration('lingerMs', 0);
  const metadataMaxAgeMs = duration('metadataMaxAgeMs', 1);
  const settings = {
    name,
    logger,
    deliveryTimeoutMs: duration('deliveryTimeoutMs', lingerMs + 1),
    maxBufferedBytes: size('maxBufferedBytes', 1),
    maxWaitingBytes: size('maxWaitingBytes', 0),
    isStream: stream !== undefined,
    keepsGiven: typeof partitioner === 'function' || (stream !== undefined && serializers.value !== undefined),
  };

  const core = new DeliveryCore(cluster, { compression, lingerMs, logger });
  const pending = new PendingSends();
  const context = { cluster, core, pending, logger, partitioner };
  const checkTopic = (): Promise<void> => refuseStreamTopic(cluster, name);
  const router =
    stream !== undefined
      ? new StreamRouter(context, name)
      : new TopicRouter(context, { topic: name, metadataMaxAgeMs, onPartitionCountChange, checkTopic });
  // A custom partitioner is shown each value's bytes, and could keep them.
  const encoder = new RecordEncoder(name, serializers, core.keepsNoValues && typeof partitioner !== 'function');
  const intake = new Intake(cluster.clock, pending, encoder, router, settings);
  return new OrderedProducer(intake, router, core);
}
