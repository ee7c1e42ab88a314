type Numbers = ArrayLike<number> & Iterable<number>;

export function sum(values: Numbers): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i];
  return total;
}

export function sumOfSquares(values: Float64Array): number {
  let total = 0;
  for (let i = 0; i < values.length; i++) total += values[i] * values[i];
  return total;
}

export function pick(values: Float64Array, indexes: Int32Array): Float64Array {
  const picked = new Float64Array(indexes.length);
  for (let i = 0; i < indexes.length; i++) picked[i] = values[indexes[i]];
  return picked;
}

/** 0 when there is no whole. */
export function shareOf(part: number, whole: number): number {
  return whole > 0 ? part / whole : 0;
}

/** The first index that holds the largest value. */
export function indexOfLargest(values: Numbers): number {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

export function largestShare(values: Numbers): number {
  return shareOf(values[indexOfLargest(values)], sum(values));
}

export function median(values: Numbers): number {
  return Float64Array.from(values).sort()[values.length >> 1];
}

/** The indexes of the `limit` largest of the first `count` values, in no order of size. Ties go to the earlier index. */
export function largestIndexes(values: Float64Array, count: number, limit: number): Int32Array {
  const threshold = count <= limit ? Number.NEGATIVE_INFINITY : nthLargest(values.subarray(0, count), limit);
  return indexesFrom(values, count, limit, threshold);
}

/** As `largestIndexes`, for a caller that knows the least value to be taken. */
export function indexesFrom(values: Float64Array, count: number, limit: number, threshold: number): Int32Array {
  const chosen = new Int32Array(Math.min(count, limit));
  let taken = 0;
  for (let i = 0; i < count; i++) if (values[i] > threshold) chosen[taken++] = i;
  for (let i = 0; taken < chosen.length; i++) if (values[i] === threshold) chosen[taken++] = i;
  return chosen;
}

/** Counts from 1. It holds only 2n values, and keeps the larger half whenever they fill up. */
function nthLargest(values: Float64Array, n: number): number {
  const held = new Float64Array(2 * n);
  let [size, threshold] = [0, Number.NEGATIVE_INFINITY];
  for (let i = 0; i < values.length; i++) {
    if (values[i] <= threshold) continue;
    held[size++] = values[i];
    if (size < held.length) continue;
    threshold = quickselect(held, n);
    size = n;
  }
  return quickselect(held.subarray(0, size), n);
}

/** Moves the `n` largest values to the front, and returns the least of them. */
function quickselect(values: Float64Array, n: number): number {
  let [low, high] = [0, values.length - 1];
  while (low < high) {
    const pivot = values[n - 1];
    let [left, right] = [low, high];
    while (left <= right) {
      while (values[left] > pivot) left++;
      while (values[right] < pivot) right--;
      if (left > right) break;
      const held = values[left];
      values[left++] = values[right];
      values[right--] = held;
    }
    if (right < n - 1) low = left;
    if (left > n - 1) high = right;
  }
  return values[n - 1];
}
