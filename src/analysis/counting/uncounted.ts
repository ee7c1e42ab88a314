interface ArrayType<T> {
  readonly BYTES_PER_ELEMENT: number;
  new (memory: SharedArrayBuffer): T;
}

/**
 * An array that lasts, in memory that V8 does not count. Any other large array stops the thread for a full collection,
 * even if most of its pages are never touched.
 */
export const uncounted = <T>(type: ArrayType<T>, length: number): T =>
  new type(new SharedArrayBuffer(length * type.BYTES_PER_ELEMENT));
