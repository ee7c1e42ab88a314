import protobuf from 'protobufjs';

/** Google's own types, such as Timestamp, which a registry does not hold. */
function addWellKnown(root: protobuf.Root, imports: readonly string[], added: Set<string>): void {
  for (const file of imports) {
    const known = added.has(file) ? null : protobuf.common.get(file);
    if (known?.nested) root.addJSON(known.nested);
    added.add(file);
  }
}

/** The messages at the top of a file, in its order, which is what a record's indexes count. */
function topMessages(schema: string): string[] {
  const { root, package: name } = protobuf.parse(schema, { keepCase: true });
  const scope = name ? root.define(name) : root;
  return messagesIn(scope).map(({ fullName }) => fullName);
}

const messagesIn = (scope: protobuf.NamespaceBase): protobuf.Type[] =>
  scope.nestedArray.filter((nested) => nested instanceof protobuf.Type);

function plainValue({ resolvedType }: protobuf.Field, value: unknown): unknown {
  if (resolvedType instanceof protobuf.Type) return plainMessage(resolvedType, value as Record<string, unknown>);
  if (resolvedType instanceof protobuf.Enum) return resolvedType.valuesById[value as number] ?? value;
  if (Array.isArray(value)) return Buffer.from(value);
  return typeof value === 'object' && value !== null && 'high' in value ? BigInt(String(value)) : value;
}

/** A scalar that was left out has its default, as the producer saw it. Only one that can be unset is null. */
function plainMessage(type: protobuf.Type, message: Record<string, unknown>): unknown {
  if (type.fullName === '.google.protobuf.Timestamp') {
    return new Date(Number(String(message.seconds)) * 1000 + Number(message.nanos) / 1e6);
  }
  const plain: Record<string, unknown> = {};
  for (const field of type.fieldsArray) {
    const value = message[field.name];
    if (field.map) {
      plain[field.name] = Object.fromEntries(
        Object.entries(value as object).map(([key, item]) => [key, plainValue(field, item)]),
      );
    } else if (field.repeated) plain[field.name] = (value as unknown[]).map((item) => plainValue(field, item));
    else {
      const isUnset = value == null || (field.hasPresence && !Object.hasOwn(message, field.name));
      plain[field.name] = isUnset ? null : plainValue(field, value);
    }
  }
  return /^\.google\.protobuf\.(?!List)\w+Value$/.test(type.fullName) ? plain.value : plain;
}

/** The last schema describes the data, and imports the others. A record starts with the indexes of its message. */
export function protobufReader(schemas: readonly string[]): (bytes: Buffer) => unknown {
  const root = new protobuf.Root();
  const added = new Set<string>();
  for (const schema of schemas)
    addWellKnown(root, protobuf.parse(schema, root, { keepCase: true }).imports ?? [], added);
  root.resolveAll();
  const top = topMessages(schemas[schemas.length - 1]).map((name) => root.lookupType(name));
  return (bytes) => {
    const reader = protobuf.Reader.create(bytes);
    // An empty list stands for the first message.
    const depth = reader.sint32();
    let type = top[depth === 0 ? 0 : reader.sint32()];
    for (let level = 1; level < depth; level++) type = messagesIn(type)[reader.sint32()];
    return plainMessage(type, type.decode(reader) as unknown as Record<string, unknown>);
  };
}
