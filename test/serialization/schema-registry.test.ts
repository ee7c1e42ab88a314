import { inspect } from 'node:util';
import { create, createFileRegistry } from '@bufbuild/protobuf';
import { FileDescriptorProtoSchema } from '@bufbuild/protobuf/wkt';
import * as confluent from '@confluentinc/schemaregistry';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { createProducer, serializers } from '../../src/index.js';
import { memoryCluster } from '../../src/testing/index.js';
import { latch, startConsumer } from '../consumer/support.js';
import { outcomeOf, range, readTopic, recordingLogger } from '../producer/helpers.js';
import { describeOnBoth } from '../support/clusters.js';
import { waitFor } from '../support/helpers.js';
import { startRegistry } from './mock-registry.js';

const { KEY, VALUE } = confluent.SerdeType;
const LATEST = { useLatestVersion: true, validate: true };

const fields = [
  { name: 'order', type: 'string' },
  { name: 'step', type: 'int' },
];
const AVRO = { schemaType: 'AVRO', schema: JSON.stringify({ type: 'record', name: 'Order', fields }) };
const properties = { order: { type: 'string' }, step: { type: 'integer' } };
const JSON_SCHEMA = { schemaType: 'JSON', schema: JSON.stringify({ type: 'object', properties }) };
const field = [
  { name: 'order', jsonName: 'order', number: 1, type: 9, label: 1 },
  { name: 'step', jsonName: 'step', number: 2, type: 5, label: 1 },
];
const protoFile = { name: 'order.proto', syntax: 'proto3', messageType: [{ name: 'Order', field }] };
const OrderProto = createFileRegistry(create(FileDescriptorProtoSchema, protoFile), () => undefined).getMessage(
  'Order',
);

let registry;
beforeAll(async () => {
  registry = await startRegistry();
});
afterAll(() => registry.close());
beforeEach(() => Object.assign(registry, { outage: undefined, refused: 0 }) && undefined);

/** A new client has an empty cache, as after a restart. */
const newClient = () =>
  new confluent.SchemaRegistryClient({
    baseURLs: [registry.url],
    maxRetries: 0,
    createAxiosDefaults: { proxy: false },
    basicAuthCredentials: { credentialsSource: 'USER_INFO', userInfo: 'user:secret' },
  });

const avro = (type = VALUE) =>
  serializers.schemaRegistry({
    serializer: new confluent.AvroSerializer(newClient(), type, LATEST),
    deserializer: new confluent.AvroDeserializer(newClient(), type, {}),
  });

function protobuf() {
  const serializer = new confluent.ProtobufSerializer(newClient(), VALUE, { autoRegisterSchemas: true });
  serializer.registry.add(OrderProto);
  const deserializer = new confluent.ProtobufDeserializer(newClient(), VALUE, {});
  return serializers.schemaRegistry({ serializer, deserializer });
}

const jsonSchema = () =>
  serializers.schemaRegistry({
    serializer: new confluent.JsonSerializer(newClient(), VALUE, LATEST),
    deserializer: new confluent.JsonDeserializer(newClient(), VALUE, {}),
  });

describeOnBoth("Confluent's serializers", (t) => {
  async function open(valueSerializer, schema, options = {}) {
    const topic = await t.topic();
    if (schema) await newClient().register(`${topic}-value`, schema);
    const producer = createProducer<unknown, unknown>(t.cluster, { topic, valueSerializer, ...options });
    onTestFinished(() => producer.close());
    const consume = async (more) => {
      const consumer = await startConsumer(t.cluster, { topic, group: t.name(), retryDelayMs: 5, ...more });
      onTestFinished(() => consumer.stop());
      return consumer;
    };
    return { topic, producer, consume };
  }

  it.each([
    ['Avro', avro, AVRO, (data) => data],
    ['Protobuf', protobuf, undefined, (data) => create(OrderProto, data)],
    ['JSON Schema', jsonSchema, JSON_SCHEMA, (data) => data],
  ])('keep send order with %s, and give lanes by a decoded field', async (_, serde, schema, toValue) => {
    const { producer, consume } = await open(serde(), schema);
    const values = range(100).map((step) => toValue({ order: step % 2 ? 'odd' : 'even', step }));
    const places = await Promise.all(values.map((value) => producer.send({ key: 'acme', value })));
    expect(places.map(({ offset }) => offset)).toEqual(range(100));

    const steps = [];
    const first = latch();
    await consume({
      valueSerializer: serde(),
      orderBy: { field: 'order' },
      async eachRecord({ value }) {
        if (value.step === 0) await first.opened;
        if (steps.push(value.step) === 50) first.open();
      },
    });
    await waitFor(() => steps.length === 100);
    expect(steps).toEqual([...range(50).map((n) => 2 * n + 1), ...range(50).map((n) => 2 * n)]);
  });

  it('hold sends in order through an outage, a tombstone among them', async () => {
    const logger = recordingLogger();
    const { topic, producer } = await open(avro(), AVRO, { keySerializer: avro(KEY), logger });
    await newClient().register(`${topic}-key`, { schemaType: 'AVRO', schema: '"string"' });
    registry.outage = 503;
    const send = (step) => producer.send({ key: 'k', value: step % 10 === 5 ? null : { order: 'o', step } });
    const sends = range(10).map(send);
    await waitFor(() => registry.refused > 22);
    sends.push(...range(10).map(send));
    expect(producer.stats()).toMatchObject({ pending: 20 });
    registry.outage = undefined;
    expect((await Promise.all(sends)).map(({ offset }) => offset)).toEqual(range(20));
    expect(logger.lines).toEqual([expect.stringContaining('the Schema Registry is unavailable')]);
  });

  it.each(['key', { field: 'order' }])('dead-letter a bad record but none in an outage, by %j', async (orderBy) => {
    const { topic, producer, consume } = await open(avro(), AVRO);
    await producer.sendBatch(range(5).map((step) => ({ key: 'k', value: { order: 'o', step } })));
    const plain = createProducer(t.cluster, { topic });
    await plain.send({ key: 'k', value: Buffer.from([0, 0, 0, 99, 99, 0]) });
    await plain.close();
    const deadLetter = { topic: await t.topic(), afterAttempts: 1 };
    const steps = [];
    registry.outage = 'drop';
    const eachRecord = ({ value }) => steps.push(value.step);
    const consumer = await consume({ valueSerializer: avro(), orderBy, deadLetter, eachRecord });
    await waitFor(() => registry.refused >= 3);
    expect(consumer.stats()).toMatchObject({ handled: 0, deadLettered: 0 });
    registry.outage = undefined;
    await waitFor(() => consumer.stats().deadLettered === 1 && steps.length === 5);
    expect(steps).toEqual(range(5));
    expect(await readTopic(t.cluster, deadLetter.topic)).toMatchObject([{ value: Buffer.from([0, 0, 0, 99, 99, 0]) }]);
  });

  it("fail a value that breaks the schema with its key's later sends, and do not quote it", async () => {
    const { producer } = await open(avro(), AVRO);
    const send = (key, step) => producer.send({ key, value: { order: 'o', step } });
    const sends = [send('a', 1), send('a', 'private'), send('a', 3), send('b', 4)];
    const outcomes = await Promise.all(sends.map(outcomeOf));
    expect(outcomes).toEqual(['written', 'SERIALIZATION_FAILED', 'EARLIER_SEND_FAILED', 'written']);
    const shown = inspect(await sends[1].catch((error) => error), { depth: 9 });
    expect(shown).toContain('for key a: Invalid message at step');
    expect(shown).not.toMatch(/"private"/);
  });
});

describe('schemaRegistry', () => {
  const context = { topic: 'none', part: 'value', headers: [] } as const;

  it.each(['drop', 401, 403, 404, 429, 500, 503])('takes %s for an outage, and shows no secret', async (outage) => {
    registry.outage = outage;
    const error = await Promise.resolve(avro().deserialize(Buffer.from([0, 0, 0, 0, 1]), context)).catch((e) => e);
    expect(error).toMatchObject({ code: 'UNAVAILABLE' });
    expect(inspect(error, { depth: 9 })).not.toContain(btoa('user:secret'));
  });

  it("reads a schema's id from a header", async () => {
    await newClient().register('none-value', AVRO);
    const headers = {};
    const settings = { ...LATEST, schemaIdSerializer: confluent.HeaderSchemaIdSerializer };
    const order = { order: 'o', step: 1 };
    const bytes = await new confluent.AvroSerializer(newClient(), VALUE, settings).serialize('none', order, headers);
    expect(await avro().deserialize(bytes, { ...context, headers: Object.entries(headers) })).toEqual(order);
  });

  it('says how to wrap a serializer that was passed bare', () => {
    const bare = new confluent.AvroSerializer(newClient(), VALUE, LATEST) as never;
    expect(() => createProducer(memoryCluster(), { topic: 't', valueSerializer: bare })).toThrow('schemaRegistry({');
    expect(() => serializers.schemaRegistry(bare)).toThrow('{ serializer }');
  });
});
