import { once } from 'node:events';
import { createServer } from 'node:http';
import avro from 'avsc';
import protobuf from 'protobufjs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { describeShared, sharedPath } from '../support/helpers.js';
import { kcatDump, read, scratchFiles } from './support.js';

const save = scratchFiles();
const prefixed = (id: number, ...data: Uint8Array[]) => Buffer.concat([Buffer.from([0, 0, 0, 0, id]), ...data]);

const SHOP = { type: 'record', name: 'Shop', fields: [{ name: 'region', type: 'string' }] };
const ORDER = {
  type: 'record',
  name: 'Order',
  fields: [
    { name: 'customer', type: ['null', 'string'], default: null },
    { name: 'token', type: 'bytes' },
    { name: 'shop', type: 'Shop' },
  ],
};
const types = {};
avro.Type.forSchema(SHOP as never, { registry: types });
const orderType = avro.Type.forSchema(ORDER as never, { registry: types });
const order = (customer: string | null) =>
  orderType.toBuffer({ customer, token: Buffer.from([0xfe, 0, 0x22]), shop: { region: 'eu' } });

const MONEY = 'syntax = "proto3"; package common; message Money { string currency = 1; }';
const PAYMENTS = `syntax = "proto3"; package pay; import "money.proto"; import "google/protobuf/timestamp.proto";
  enum State { OPEN = 0; PAID = 1; }
  message Ping { string host = 1; }
  message Payment {
    int64 account_id = 1; common.Money money = 2; State state = 3; optional string note = 4;
    google.protobuf.Timestamp at = 5;
    message Refund { string reason = 1; }
  }`;
const root = new protobuf.Root().addJSON(protobuf.common.get('google/protobuf/timestamp.proto')?.nested ?? {});
for (const text of [MONEY, PAYMENTS]) protobuf.parse(text, root, { keepCase: true });
const encode = (name: string, message: object) =>
  root.lookupType(name).encode(root.lookupType(name).fromObject(message)).finish();

const STORED = {
  '/schemas/ids/1': { schema: JSON.stringify(ORDER), references: [{ name: 'Shop', subject: 'shop', version: 1 }] },
  '/subjects/shop/versions/1': { schema: JSON.stringify(SHOP) },
  '/schemas/ids/2': {
    schemaType: 'PROTOBUF',
    schema: PAYMENTS,
    references: [{ name: 'money.proto', subject: 'a/money', version: 3 }],
  },
  '/subjects/a%2Fmoney/versions/3': { schemaType: 'PROTOBUF', schema: MONEY },
  '/schemas/ids/3': { schemaType: 'JSON', schema: '{}' },
};

describe('a Schema Registry', () => {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const path = request.url?.split('?')[0] ?? '';
    requests.push(path);
    const isLoggedIn = request.headers.authorization === `Basic ${btoa('me:s3/cret')}`;
    response.writeHead(isLoggedIn ? (STORED[path] ? 200 : 404) : 401).end(JSON.stringify(STORED[path] ?? {}));
  });
  let host: string;
  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    host = `127.0.0.1:${(server.address() as { port: number }).port}`;
  });
  afterAll(() => void server.close());
  const readThrough = (records: Parameters<typeof kcatDump>[0], fields: string[], login = 'me:s3%2Fcret') => {
    requests.length = 0;
    return read({ files: [save(kcatDump(records))], schemaRegistry: `http://${login}@${host}/` }, fields);
  };

  it('decodes Avro keys and values, with references, and asks for each schema once', async () => {
    const records = [
      { key: prefixed(1, order('k')), value: prefixed(1, order('müller')) },
      { value: prefixed(1, order(null)) },
      {},
    ];
    const {
      rows,
      hex,
      records: found,
    } = await readThrough(records, ['customer', 'shop.region', '@key.customer', 'token', '@key']);
    expect(rows.map((row) => row.slice(0, 3))).toEqual([
      ['müller', 'eu', 'k'],
      [null, 'eu', null],
      [null, null, null],
    ]);
    expect(hex[0].slice(3)).toEqual(['fe0022', records[0].key?.toString('hex')]);
    expect(found[1].sizeBytes).toBe(records[1].value?.length);
    expect(requests).toEqual(['/schemas/ids/1', '/subjects/shop/versions/1']);
  });

  it('decodes the Protobuf message that each record names', async () => {
    const payment = {
      account_id: '9007199254740993',
      money: { currency: 'EUR' },
      state: 'PAID',
      note: '',
      at: { seconds: 1.7e9 },
    };
    const values = [
      prefixed(2, Buffer.from([2, 2]), encode('Payment', payment)),
      prefixed(2, Buffer.from([2, 2]), encode('Payment', {})),
      prefixed(2, Buffer.from([0]), encode('Ping', { host: 'h' })),
      prefixed(2, Buffer.from([4, 2, 0]), encode('Refund', { reason: 'late' })),
    ];
    const fields = ['account_id', 'money.currency', 'state', 'note', 'day(at)', 'host', 'reason'];
    expect(
      (
        await readThrough(
          values.map((value) => ({ value })),
          fields,
        )
      ).rows,
    ).toEqual([
      ['9007199254740993', 'EUR', 'PAID', '', '2023-11-14T00:00:00Z', null, null],
      ['0', null, 'OPEN', null, null, null, null],
      [null, null, null, null, null, 'h', null],
      [null, null, null, null, null, null, 'late'],
    ]);
  });

  it('reads JSON with and without the prefix, and counts values that fit no schema', async () => {
    const values = [prefixed(3, Buffer.from('{"id":1}')), '{"id":2}', prefixed(1, Buffer.from([9]))];
    const { rows, traffic } = await readThrough(
      values.map((value) => ({ value })),
      ['id'],
    );
    expect(rows).toEqual([['1'], ['2'], [null]]);
    expect(traffic.notes.join()).toMatch(/no fields: 1\./);
  });

  it('soon stops asking about binary keys that only look prefixed', async () => {
    const records = Array.from({ length: 50 }, (_, id) => ({ key: prefixed(100 + id), value: '{"id":1}' }));
    expect((await readThrough(records, ['id'])).rows).toHaveLength(50);
    expect(requests).toHaveLength(5);
  });

  it('explains an unknown schema and a refused login, without the password', async () => {
    await expect(readThrough([{ value: prefixed(9) }], ['id'])).rejects.toThrow(`at http://${host} has no schema 9`);
    await expect(readThrough([{ value: prefixed(1) }], ['id'], 'me:wrong')).rejects.toThrow(
      `at http://${host} refused the login`,
    );
  });

  it('explains a registry that hangs up', async () => {
    server.once('connection', (socket) => socket.destroy());
    server.closeAllConnections();
    await expect(readThrough([{ value: prefixed(1) }], ['id'])).rejects.toThrow(/cannot be reached/);
  });
});

describe('an Avro schema file', () => {
  const avroSchema = save(
    JSON.stringify({ type: 'record', name: 'R', fields: [{ name: 'id', type: { type: 'long' } }] }),
  );
  const aboveDoubles = Buffer.from('8280808080808020', 'hex');

  it('decodes values with or without the prefix, and keeps a long exact', async () => {
    const files = [save(kcatDump([{ value: aboveDoubles }, { value: prefixed(7, Buffer.from([3])) }]))];
    expect((await read({ files, avroSchema }, ['id'])).rows).toEqual([['9007199254740993'], ['-2']]);
  });

  it('says when the schema fits no value, is no schema, or is missing', async () => {
    const files = [save(kcatDump([{ value: order('a') }]))];
    await expect(read({ files, avroSchema }, ['id'])).rejects.toThrow(/None of the first values fits/);
    await expect(read({ files, avroSchema: save('{"a":1}') }, ['id'])).rejects.toThrow(/not an Avro schema/);
    await expect(read({ files, avroSchema: `${avroSchema}.gone` }, ['id'])).rejects.toThrow(/no such file/);
  });
});

describeShared("kcat's dump of Avro", () => {
  it('gives the fields of its values', async () => {
    const source = {
      files: [sharedPath('dumps/kcat-J-confluent-avro.jsonl')],
      avroSchema: sharedPath('dumps/avro-value.avsc'),
    };
    expect((await read(source, ['order_id+customer_id'])).rows.flat()).toEqual([
      'o1|1001',
      'o3|1001',
      'o0|1',
      'o2|1002',
    ]);
  });
});
