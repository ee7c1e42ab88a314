export interface MemorySample {
  /** Heap and buffers, just after a full collection. */
  readonly liveBytes: number;
  readonly residentBytes: number;
}

export interface MemoryTrend {
  readonly worker: string;
  /** The median of each quarter of the run. */
  readonly quarters: readonly MemorySample[];
  /** Undefined when the run is too short to tell a leak from warming up. */
  readonly isFlat: boolean | undefined;
}

/** Ten minutes. */
const MIN_SAMPLES = 120;
const MAX_LIVE_GROWTH = 1.1;
const MAX_RESIDENT_GROWTH = 1.25;

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1] ?? 0;

export function memoryTrend(worker: string, samples: readonly MemorySample[]): MemoryTrend {
  const quarters = [0, 1, 2, 3].map((index) => {
    const part = samples.slice((index * samples.length) / 4, ((index + 1) * samples.length) / 4);
    return {
      liveBytes: median(part.map(({ liveBytes }) => liveBytes)),
      residentBytes: median(part.map(({ residentBytes }) => residentBytes)),
    };
  });
  const [, warm, , last] = quarters;
  const isFlat =
    last.liveBytes <= warm.liveBytes * MAX_LIVE_GROWTH &&
    last.residentBytes <= warm.residentBytes * MAX_RESIDENT_GROWTH;
  return { worker, quarters, isFlat: samples.length < MIN_SAMPLES ? undefined : isFlat };
}
