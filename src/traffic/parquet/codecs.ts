import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { decompress as unzstd } from 'fzstd';
import type { Compressors } from 'hyparquet';

/** One LZ4 block. Kafka's LZ4 has frames around its blocks, so its codec does not serve here. */
function unlz4(input: Uint8Array, length: number): Uint8Array {
  const output = new Uint8Array(length);
  let [from, to] = [0, 0];
  const extended = (start: number): number => {
    let total = start;
    for (let byte = start === 15 ? 255 : 0; byte === 255; total += byte) byte = input[from++];
    if (!(to + total <= length)) throw new Error('its LZ4 data is damaged');
    return total;
  };
  while (from < input.length) {
    const token = input[from++];
    for (let left = extended(token >> 4); left > 0; left--) output[to++] = input[from++];
    if (from >= input.length) break;
    const distance = input[from++] | (input[from++] << 8);
    for (let left = extended(token & 15) + 4; left > 0; left--, to++) output[to] = output[to - distance];
  }
  return output.subarray(0, to);
}

/** hyparquet has Snappy itself. */
export const compressors: Compressors = {
  GZIP: (input, length) => gunzipSync(input, { maxOutputLength: length + 1 }),
  BROTLI: (input, length) => brotliDecompressSync(input, { maxOutputLength: length + 1 }),
  ZSTD: (input, length) => unzstd(input, new Uint8Array(length)),
  LZ4_RAW: unlz4,
};
