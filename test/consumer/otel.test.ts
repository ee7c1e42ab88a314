import { SpanStatusCode, trace } from '@opentelemetry/api';
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { expect, it } from 'vitest';
import { PermanentError } from '../../src/consumer/index.js';
import { openTelemetry, traceHeaders } from '../../src/otel/index.js';
import { memoryCluster } from '../../src/testing/index.js';
import { waitFor } from '../support/helpers.js';
import { produce, startConsumer } from './support.js';

class PullReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

it("exports the consumer's figures, and continues the sender's trace in the handler", async () => {
  const spans = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }).register();
  const reader = new PullReader();
  const cluster = memoryCluster();
  await cluster.createTopic('t', { partitions: 1 });
  const { traceId } = await trace.getTracer('test').startActiveSpan('send', async (span) => {
    await produce(cluster, 't', [{ key: 'good', headers: traceHeaders() }, { key: 'bad' }, { key: 'bad' }]);
    return span.spanContext();
  });

  const traces = [];
  const consumer = await startConsumer(cluster, {
    topic: 't',
    telemetry: openTelemetry({ meterProvider: new MeterProvider({ readers: [reader] }) }),
    async eachRecord({ offset }) {
      if (offset > 0) throw new PermanentError('card 4111');
      traces.push(trace.getActiveSpan().spanContext().traceId);
    },
  });
  await waitFor(() => spans.getFinishedSpans().length === 2);
  const { metrics } = (await reader.collect()).resourceMetrics.scopeMetrics[0];
  await consumer.stop();
  await cluster.close();

  expect(traces).toEqual([traceId]);
  expect(spans.getFinishedSpans().map(({ status }) => status)).toContainEqual({ code: SpanStatusCode.ERROR });
  expect(
    Object.fromEntries(metrics.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints[0].value])),
  ).toMatchObject({
    'keylane.consumer.handled': 1,
    'keylane.consumer.backlog': 2,
    'keylane.consumer.keys.failing': 1,
    'keylane.consumer.partition.holder.offset': 1,
  });
});
