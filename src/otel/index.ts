import {
  type BatchObservableResult,
  context,
  type MeterProvider,
  metrics,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TextMapGetter,
  type TracerProvider,
  trace,
} from '@opentelemetry/api';
import { type AnyRecord, isThenable } from '../consumer/handling/record-decoder.js';
import type { ConsumerStats, ConsumerTelemetry } from '../consumer/types.js';

type Figure = {
  [Name in keyof ConsumerStats]: ConsumerStats[Name] extends number | boolean ? Name : never;
}[keyof ConsumerStats];
type Metric = readonly [name: string, figure: Figure, unit: string];

const COUNTERS: readonly Metric[] = [
  ['handled', 'handled', '{record}'],
  ['failed', 'failed', '{call}'],
  ['dead_lettered', 'deadLettered', '{record}'],
  ['conflated', 'conflated', '{record}'],
  ['skipped', 'skipped', '{record}'],
  ['expired', 'expired', '{offset}'],
  ['late', 'late', '{record}'],
  ['reread', 'rereadBytes', 'By'],
];

const GAUGES: readonly Metric[] = [
  ['slots.used', 'running', '{slot}'],
  ['slots.limit', 'concurrency', '{slot}'],
  ['buffered', 'bufferedBytes', 'By'],
  ['keys.parked', 'parkedKeys', '{key}'],
  ['keys.failing', 'failingKeys', '{key}'],
  ['backlog', 'backlog', '{record}'],
  ['oldest_unfinished.age', 'oldestUnfinishedAgeMs', 'ms'],
  ['outage', 'outage', '1'],
];

const headerGetter: TextMapGetter<AnyRecord['headers']> = {
  keys: (headers) => Object.keys(headers),
  get: (headers, name) => headers[name]?.toString(),
};

const place = (group: string, { topic, partition }: { topic: string; partition: number }): Record<string, string> => ({
  'messaging.consumer.group.name': group,
  'messaging.destination.name': topic,
  'messaging.destination.partition.id': String(partition),
});

export interface OpenTelemetryOptions {
  /** Both default to the globally registered ones. */
  readonly meterProvider?: MeterProvider;
  readonly tracerProvider?: TracerProvider;
}

function observe(provider: MeterProvider, group: string, readStats: () => ConsumerStats): () => void {
  const meter = provider.getMeter('keylane');
  const totals = [
    ...COUNTERS.map(
      ([name, figure, unit]) => [meter.createObservableCounter(`keylane.consumer.${name}`, { unit }), figure] as const,
    ),
    ...GAUGES.map(
      ([name, figure, unit]) => [meter.createObservableGauge(`keylane.consumer.${name}`, { unit }), figure] as const,
    ),
  ];
  const backlog = meter.createObservableGauge('keylane.consumer.partition.backlog', { unit: '{record}' });
  const holder = meter.createObservableGauge('keylane.consumer.partition.holder.offset', { unit: '{offset}' });
  const collect = (result: BatchObservableResult): void => {
    const stats = readStats();
    for (const [metric, figure] of totals)
      result.observe(metric, Number(stats[figure]), { 'messaging.consumer.group.name': group });
    for (const partition of stats.partitions) {
      result.observe(backlog, partition.backlog, place(group, partition));
      if (partition.holder) result.observe(holder, partition.holder.offset, place(group, partition));
    }
  };
  const all = [...totals.map(([metric]) => metric), backlog, holder];
  meter.addBatchObservableCallback(collect, all);
  return () => meter.removeBatchObservableCallback(collect, all);
}

function endWith(span: Span, run: () => unknown): unknown {
  const fail = (error: unknown): never => {
    // The error's message may hold a payload, so only its type leaves the process.
    span
      .setAttribute('error.type', error instanceof Error ? error.name : '_OTHER')
      .setStatus({ code: SpanStatusCode.ERROR });
    span.end();
    throw error;
  };
  try {
    const outcome = run();
    return isThenable(outcome) ? outcome.then(() => span.end(), fail) : span.end();
  } catch (error) {
    return fail(error);
  }
}

/** For a consumer's `telemetry` option: its figures as metrics, and a span around each handler call. Keys are never exported. */
export function openTelemetry({ meterProvider, tracerProvider }: OpenTelemetryOptions = {}): ConsumerTelemetry {
  const tracer = (tracerProvider ?? trace.getTracerProvider()).getTracer('keylane');
  return {
    observe: (group, readStats) => observe(meterProvider ?? metrics.getMeterProvider(), group, readStats),
    trace(group, records, handle) {
      const [first] = records;
      const senders = records.map(({ headers }) => propagation.extract(ROOT_CONTEXT, headers, headerGetter));
      const isBatch = records.length > 1;
      // A span has one parent, so a batch links to its senders instead.
      const parent = isBatch ? ROOT_CONTEXT : senders[0];
      const links = isBatch
        ? senders.flatMap((sender) => trace.getSpanContext(sender) ?? []).map((sent) => ({ context: sent }))
        : [];
      const attributes = {
        'messaging.system': 'kafka',
        'messaging.operation.type': 'process',
        'messaging.kafka.offset': first.offset,
        'messaging.batch.message_count': isBatch ? records.length : undefined,
        ...place(group, first),
      };
      const span = tracer.startSpan(`process ${first.topic}`, { kind: SpanKind.CONSUMER, attributes, links }, parent);
      return endWith(span, () => context.with(trace.setSpan(parent, span), handle));
    },
  };
}

/** Headers that carry the active trace with a record: `producer.send({ key, value, headers: traceHeaders() })`. */
export function traceHeaders(): Record<string, string> {
  const headers: Record<string, string> = {};
  propagation.inject(context.active(), headers);
  return headers;
}
