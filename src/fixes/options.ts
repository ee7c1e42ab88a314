import { invalidOption } from '../option-checks.js';

/** For consumer options that would undo what a fix promises. */
export function refuseOptions(owner: string, options: object, names: readonly string[]): void {
  if (typeof options !== 'object' || options === null)
    throw invalidOption(`The options of ${owner}`, 'an object', options);
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && names.includes(name)) throw invalidOption(name, `left out for ${owner}`, value);
  }
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw invalidOption(name, 'a function', value);
}

export function keyBytes(name: string, key: unknown): Buffer {
  if (typeof key === 'string') return Buffer.from(key);
  if (key instanceof Uint8Array) return Buffer.from(key.buffer, key.byteOffset, key.length);
  throw invalidOption(name, 'a string or bytes', key === null ? null : typeof key);
}
