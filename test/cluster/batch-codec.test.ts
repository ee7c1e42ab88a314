import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { createRecordsBatch, Reader, readRecordsBatch } from '@platformatic/kafka';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { decodeBatches } from '../../src/cluster/kafka/batch-decoder.js';
import { encodeBatch } from '../../src/cluster/kafka/batch-encoder.js';
import { AT, checksumOf } from '../../src/cluster/kafka/batch-layout.js';
import { compressorFor } from '../../src/cluster/kafka/compression.js';
import { record } from './port-helpers.js';

const at = { topic: 'orders', partition: 3, offset: 0 };
const producer = { id: 2n ** 60n + 1n, epoch: 7 };

const length = fc.oneof(fc.nat(20), fc.constantFrom(63, 64, 8191, 8192));
const field = fc.option(
  fc.tuple(length, fc.uint8Array({ minLength: 1 })).map(([size, fill]) => Buffer.alloc(size, fill)),
);
const name = fc.oneof(fc.constantFrom('a', 'b', 'é', 'Ã©'), fc.string({ unit: 'grapheme' }));
const records = fc.array(
  fc.record(
    {
      // The library garbles times that lie 2^31 ms apart. Java and kcat check ours on those.
      timestamp: fc.integer({ min: 2 ** 41, max: 2 ** 41 + 2 ** 30 }),
      key: field,
      value: field,
      headers: fc.array(fc.tuple(name, field), { maxLength: 3 }),
    },
    { noNullPrototype: true },
  ),
  { minLength: 1 },
);
const codec = fc.constantFrom('none', 'gzip', 'snappy', 'lz4');

/** Over other bytes, as in a block that is used again. */
async function encode(records, compression = 'none') {
  const batch = await encodeBatch({ ...at, producer, firstSequence: 5, records }, compressorFor(compression));
  const bytes = Buffer.alloc(batch.length, 0xa5);
  batch.writeTo(bytes);
  return bytes;
}

const encodeWithLibrary = (records, compression) =>
  createRecordsBatch(
    records.map(({ timestamp, key, value, headers }) => ({
      ...at,
      key,
      value,
      timestamp: BigInt(timestamp),
      headers: new Map(headers.map(([name, value]) => [Buffer.from(name), value])),
    })),
    {
      compression,
      producerId: producer.id,
      producerEpoch: 7,
      partitionLeaderEpoch: -1,
      sequences: { getWithDefault: () => 5 },
    },
  ).buffer;

async function batchAt(firstOffset, ...keys) {
  const batch = await encode(keys.map((key) => record(key)));
  batch.writeBigInt64BE(BigInt(firstOffset));
  return batch;
}

const FUZZ_RUNS = Number(process.env.FUZZ_RUNS ?? 500);
const edits = fc.array(
  fc.tuple(fc.oneof(fc.nat(70), fc.nat()), fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 128, 255))),
  {
    maxLength: 4,
  },
);

function expectRecordsOrClearError(batch) {
  let decoded;
  try {
    decoded = decodeBatches(batch, at, []);
  } catch (error) {
    expect(error.message).toMatch(/^orders\[3\] offset 0 is (in a damaged batch|stored in the format)/);
    return;
  }
  const offsets = [-1, ...decoded.records.map(({ offset }) => offset), decoded.nextOffset];
  expect(offsets.every((offset, index) => index === 0 || offset > offsets[index - 1])).toBe(true);
}

/** Comparing Buffers member by member is slow. */
const asText = (value) => JSON.stringify(value, ['offset', 'timestamp', 'key', 'value', 'headers', 'data']);

describe('the record batch codec', () => {
  it("writes the same bytes as the library's", () =>
    fc.assert(
      fc.asyncProperty(records, codec, async (records, compression) => {
        const ours = await encode(records, compression);
        expect(ours.equals(encodeWithLibrary(records, compression))).toBe(true);
        expect(readRecordsBatch(Reader.from(ours)).records).toHaveLength(records.length);
      }),
    ));

  it("reads what the library's writes, from any offset", () =>
    fc.assert(
      fc.property(records, codec, fc.nat(3), (records, compression, offset) => {
        const decoded = decodeBatches(encodeWithLibrary(records, compression), { ...at, offset }, []);
        expect(asText(decoded.records)).toBe(
          asText(records.map((data, offset) => ({ ...data, offset })).slice(offset)),
        );
        expect(decoded.nextOffset).toBe(Math.max(offset, records.length));
      }),
    ));

  it('stops before a batch that is cut off at any byte', async () => {
    const [first, second] = [await batchAt(2 ** 40, 'a'), await batchAt(2 ** 40 + 9, 'b')];
    for (let kept = 0; kept < second.length; kept++) {
      const decoded = decodeBatches(Buffer.concat([first, second.subarray(0, kept)]), at, []);
      expect(decoded).toMatchObject({ records: [{ offset: 2 ** 40 }], nextOffset: 2 ** 40 + 1 });
    }
  });

  it('hands over the batches before a damaged one, then names where the damage is', async () => {
    const [sound, second] = [await batchAt(0, 'a'), await batchAt(1, 'b', 'c')];
    for (let position = AT.checksum; position < second.length; position++) {
      const damaged = Buffer.from(second);
      damaged[position] ^= 4;
      expect(decodeBatches(Buffer.concat([sound, damaged]), at, [])).toMatchObject({ records: [{}], nextOffset: 1 });
      expect(() => decodeBatches(damaged, { ...at, offset: 1 }, [])).toThrow(/orders\[3\] offset 1 .*checksum/);
    }
  });

  it('gives records from within the batch or a clear error, whatever lies behind a right checksum', () =>
    fc.assert(
      fc.asyncProperty(records, fc.nat(), fc.nat(255), async (records, position, byte) => {
        const batch = await encode(records);
        batch[AT.recordCount + (position % Math.min(60, batch.length - AT.recordCount))] = byte;
        batch.writeUInt32BE(checksumOf(batch), AT.checksum);
        let fields;
        try {
          fields = decodeBatches(batch, at, []).records.flatMap(({ key, value }) => [key, value]);
        } catch (error) {
          expect(error.code).toBe('CORRUPT_MESSAGE');
          return;
        }
        for (const field of fields.filter(Boolean)) {
          expect(field.byteOffset + field.length).toBeLessThanOrEqual(batch.byteOffset + batch.length);
        }
      }),
      { numRuns: 500 },
    ));

  it('refuses a count of records that is too low, which would lose the rest', async () => {
    const batch = await batchAt(0, 'a', 'b');
    batch.writeInt32BE(1, AT.recordCount);
    batch.writeUInt32BE(checksumOf(batch), AT.checksum);
    expect(() => decodeBatches(batch, at, [])).toThrow(/as many records as it says/);
  });

  it('survives damage anywhere in a batch of any codec, and reads a sound one afterwards', () =>
    fc.assert(
      fc.asyncProperty(records, codec, edits, fc.option(fc.nat(7)), async (records, compression, edits, claimed) => {
        const sound = await encode(records, compression);
        const batch = Buffer.from(sound);
        for (const [position, byte] of edits) batch[AT.attributes + (position % (batch.length - AT.attributes))] = byte;
        if (claimed !== null) batch[AT.attributes + 1] = claimed;
        batch.writeUInt32BE(checksumOf(batch), AT.checksum);
        expectRecordsOrClearError(batch);
        expect(decodeBatches(sound, at, []).records).toHaveLength(records.length);
      }),
      { numRuns: FUZZ_RUNS },
    ));

  it("reads Java's zstd, and survives damage in it", () => {
    const sound = readFileSync(new URL('./fixtures/java-zstd-150-records.batch', import.meta.url));
    const states = decodeBatches(sound, at, []).records.map(({ value }) => JSON.parse(value).state);
    expect(states).toEqual(Array(150).fill('paid'));
    fc.assert(
      fc.property(edits, (edits) => {
        const batch = Buffer.from(sound);
        for (const [position, byte] of edits) batch[AT.records + (position % (batch.length - AT.records))] = byte;
        batch.writeUInt32BE(checksumOf(batch), AT.checksum);
        expectRecordsOrClearError(batch);
      }),
      { numRuns: FUZZ_RUNS },
    );
  });

  it('survives any bytes', () =>
    fc.assert(
      fc.property(fc.uint8Array({ minLength: AT.leaderEpoch, size: 'medium' }), fc.boolean(), (bytes, isFramed) => {
        const batch = Buffer.from(bytes);
        if (isFramed) batch.writeUInt32BE(batch.length - AT.leaderEpoch, AT.length);
        if (isFramed && batch.length >= AT.attributes) {
          batch[AT.format] = 2;
          batch.writeUInt32BE(checksumOf(batch), AT.checksum);
        }
        expectRecordsOrClearError(batch);
      }),
      { numRuns: FUZZ_RUNS },
    ));

  it('leaves batches for later once a reply has expanded past its allowance', async () => {
    const batches = [];
    for (let offset = 0; offset < 5; offset++) {
      batches.push(await encode([{ ...record('k'), value: Buffer.alloc(2 ** 20) }], 'gzip'));
      batches[offset].writeBigInt64BE(BigInt(offset));
    }
    const allowance = { plainBytes: 1.5 * 2 ** 20 };
    const decode = () => decodeBatches(Buffer.concat(batches), at, [], allowance);
    expect(decode()).toMatchObject({ nextOffset: 2, wireBytes: batches[0].length + batches[1].length });
    expect(decode()).toEqual({ records: [], nextOffset: 0, wireBytes: 0 });
  });

  const zstdOfZeros = (blocks) => {
    const block = (isLast) => [Number(isLast) | 2, 0, 0x10, 0];
    const rest = Array.from({ length: blocks }, (_, index) => block(index === blocks - 1));
    return Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x58, ...rest.flat()]);
  };

  it.each([
    ['gzip', 1, () => Buffer.concat(new Array(257).fill(gzipSync(Buffer.alloc(2 ** 20))))],
    ['zstd', 4, () => zstdOfZeros(2049)],
  ])('refuses a batch of %s that expands past 256 MiB, and names the offset after it', async (_, codec, compressed) => {
    const batch = Buffer.concat([(await batchAt(0, 'a', 'b')).subarray(0, AT.records), compressed()]);
    batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
    batch.writeInt16BE(codec, AT.attributes);
    batch.writeUInt32BE(checksumOf(batch), AT.checksum);
    expect(() => decodeBatches(batch, at, [])).toThrow(/expands past 256 MiB.*starts at offset 2\./);
  });

  it('says so when a batch has the format of Kafka before 0.11', async () => {
    const batch = await batchAt(0, 'a');
    batch[AT.format] = 1;
    expect(() => decodeBatches(batch, at, [])).toThrow(/before 0\.11/);
  });
});

it('shares one frozen list among neighbours whose headers are the same bytes, and only among those', async () => {
  const written = ['1', '1', '1', '2', '1'].map((value) => ({ ...record('k'), headers: [['h', Buffer.from(value)]] }));
  const lists = decodeBatches(await encode(written), at, []).records.map(({ headers }) => headers);
  expect(lists).toEqual(written.map(({ headers }) => headers));
  expect(lists.map((list) => lists.indexOf(list))).toEqual([0, 0, 0, 3, 4]);
  expect(Object.isFrozen(lists[0])).toBe(true);
});
