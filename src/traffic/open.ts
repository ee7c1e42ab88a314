import { invalidOption } from '../option-checks.js';
import { type Decoder, FieldReader } from './field-reader.js';
import type { Input } from './job.js';
import { OpenedTraffic, type Part } from './opened-traffic.js';
import { unreadable } from './problem.js';
import { openBytes, sizeOfFile } from './text/byte-source.js';
import { openText } from './text/text-input.js';
import type { FileSource, TopicSource, Traffic, TrafficSource } from './types.js';

const PARQUET_MAGIC = Buffer.from('PAR1');
const AVRO_MAGIC = Buffer.from('Obj\x01');

/** A CSV header may start with those letters too, but no control byte follows them there. */
const isParquetStart = (start: Buffer): boolean =>
  PARQUET_MAGIC.equals(start.subarray(0, -1)) &&
  start[PARQUET_MAGIC.length] > 0x0d &&
  start[PARQUET_MAGIC.length] < 0x20;

async function openFile(path: string, { format }: FileSource): Promise<Input> {
  const source = await openBytes(path);
  try {
    if (AVRO_MAGIC.equals(await source.peek(AVRO_MAGIC.length))) {
      throw unreadable(
        source.name,
        'it is an Avro container file. Turn it into JSON Lines first, as the fastavro command and avro-tools tojson do.',
      );
    }
    const isParquet = format === undefined && isParquetStart(await source.peek(PARQUET_MAGIC.length + 1));
    if (isParquet) return await (await import('./parquet/parquet-input.js')).openParquet(path, source);
    return await openText(path, source, format);
  } catch (error) {
    source.close();
    throw error;
  }
}

function fileParts(source: FileSource, decoder: Decoder | undefined): Part[] {
  const { files } = source;
  if (!Array.isArray(files) || files.length === 0 || files.indexOf('-') !== files.lastIndexOf('-')) {
    throw invalidOption('files', 'a list of one or more paths, with - at most once', files);
  }
  const sizes = files.map(sizeOfFile);
  const total = sizes.reduce((sum: number, size) => sum + (size ?? Number.NaN), 0);
  return files.map((path, index) => ({
    share: total > 0 ? (sizes[index] ?? 0) / total : undefined,
    open: async () => FieldReader.open(await openFile(path, source), decoder),
  }));
}

function topicPart(source: TopicSource, decoder: Decoder | undefined): Part {
  const open = async (): Promise<FieldReader> => {
    const { openTopic } = await import('./topic/topic-input.js');
    return FieldReader.open(await openTopic(source), decoder);
  };
  return { share: 1, open };
}

/** Opens files or a live topic, and learns the format and the fields from the first records. */
export async function openTraffic(source: TrafficSource): Promise<Traffic> {
  const decodes = (source.avroSchema ?? source.schemaRegistry) !== undefined;
  const decoder = decodes ? await (await import('./schemas/decoder.js')).openDecoder(source) : undefined;
  const parts = 'topic' in source ? [topicPart(source, decoder)] : fileParts(source, decoder);
  for (let index = 0; ; index++) {
    const first = await parts[index].open();
    const described = await first.describe();
    if (described.sampledRecords === 0 && index + 1 < parts.length) {
      await first.input.close();
      continue;
    }
    const name = parts.length > 1 ? `${parts.length} files` : first.input.name;
    const rest = [{ ...parts[index], open: async () => first }, ...parts.slice(index + 1)];
    return new OpenedTraffic({ name, first, ...described, parts: rest, dateOrder: source.dateOrder });
  }
}
