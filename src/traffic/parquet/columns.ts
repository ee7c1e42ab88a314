import { type FileMetaData, parquetSchema, type SchemaTree } from 'hyparquet';
import type { Names } from '../job.js';

/** A column, or a member of a column that holds structs. */
export interface ParquetField {
  readonly path: readonly string[];
  /** Present for a decimal. */
  readonly scale?: number;
  /** A time is read as milliseconds. */
  readonly isTime: boolean;
}

/**
 * Lists the fields by their dotted names. It also takes the decimal type off them in `metadata`:
 * hyparquet would turn a 20-digit id into a float.
 */
export function parquetFields(metadata: FileMetaData): { names: Names; fields: Map<string, ParquetField> } {
  const names: Names = new Map();
  const fields = new Map<string, ParquetField>();
  const visit = ({ element, children, path }: SchemaTree): void => {
    const isDecimal = element.converted_type === 'DECIMAL';
    const isCollection = element.repetition_type === 'REPEATED' || /^(?:LIST|MAP)/.test(element.converted_type ?? '');
    names.set(path.join('.'), children.length === 0 && !isCollection);
    const isTime =
      element.type === 'INT96' ||
      /^(?:DATE|TIMESTAMP)/.test(element.converted_type ?? element.logical_type?.type ?? '');
    fields.set(path.join('.'), {
      path,
      isTime: isTime && !isCollection,
      scale: isDecimal ? (element.scale ?? 0) : undefined,
    });
    if (isDecimal) Object.assign(element, { converted_type: undefined, logical_type: undefined });
    if (!isCollection) children.forEach(visit);
  };
  parquetSchema(metadata).children.forEach(visit);
  return { names, fields };
}

function decimalText(stored: unknown, scale: number): string {
  const unscaled =
    stored instanceof Uint8Array
      ? BigInt.asIntN(8 * stored.length, BigInt(`0x0${Buffer.from(stored).toString('hex')}`))
      : BigInt(stored as number | bigint);
  if (scale <= 0) return String(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** The field's value within a value of its column. */
export function fieldValue({ path, scale }: ParquetField, whole: unknown): unknown {
  let value = whole;
  for (let depth = 1; depth < path.length && value != null; depth++)
    value = (value as Record<string, unknown>)[path[depth]];
  return scale === undefined || value == null ? value : decimalText(value, scale);
}
