import { invalidOption } from '../option-checks.js';
import { FieldReader } from './field-reader.js';
import type { Input } from './job.js';
import { OpenedTraffic, type Part } from './opened-traffic.js';
import { openBytes, sizeOfFile } from './text/byte-source.js';
import { openText } from './text/text-input.js';
import type { FileSource, Traffic, TrafficSource } from './types.js';

async function openFile(path: string, { format }: FileSource): Promise<Input> {
  const source = await openBytes(path);
  try {
    return await openText(path, source, format);
  } catch (error) {
    source.close();
    throw error;
  }
}

function fileParts(source: FileSource): Part[] {
  const { files } = source;
  if (!Array.isArray(files) || files.length === 0 || files.indexOf('-') !== files.lastIndexOf('-')) {
    throw invalidOption('files', 'a list of one or more paths, with - at most once', files);
  }
  const sizes = files.map(sizeOfFile);
  const total = sizes.reduce((sum: number, size) => sum + (size ?? Number.NaN), 0);
  return files.map((path, index) => ({
    share: total > 0 ? (sizes[index] ?? 0) / total : undefined,
    open: async () => FieldReader.open(await openFile(path, source)),
  }));
}

/** Opens files or a live topic, and learns the format and the fields from the first records. */
export async function openTraffic(source: TrafficSource): Promise<Traffic> {
  const parts = fileParts(source as FileSource);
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
