import avro from 'avsc';

const exactLong = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer: (value: bigint) => Buffer.from(BigInt64Array.of(value).buffer),
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (a: bigint, b: bigint) => Number(a > b) - Number(a < b),
});

const isLong = (schema: unknown): boolean => schema === 'long' || (schema as { type?: unknown })?.type === 'long';

/** Reading needs no defaults, and registries hold many that the specification forbids. */
const withoutDefaults = (name: string, value: unknown): unknown => (name === 'default' ? undefined : value);

/** The last schema describes the data, and may use the types that the others name. */
export function avroReader(schemas: readonly string[]): (bytes: Buffer) => unknown {
  const options = {
    registry: {},
    wrapUnions: true,
    typeHook: (schema: unknown) => (isLong(schema) ? exactLong : undefined),
  };
  const types = schemas.map((text) => avro.Type.forSchema(JSON.parse(text, withoutDefaults), options));
  const type = types[types.length - 1];
  return (bytes) => type.fromBuffer(bytes);
}
