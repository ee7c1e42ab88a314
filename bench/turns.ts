const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

/** Runs the contenders in turns, several times, and keeps each one's median run by `score`. */
export async function inTurns<Name extends string, Result>(
  contenders: Record<Name, () => Promise<Result>>,
  score: (result: Result) => number,
): Promise<Record<Name, Result>> {
  const runs = Object.entries<() => Promise<Result>>(contenders).map(([name, run]) => ({
    name,
    run,
    results: [] as Result[],
  }));
  for (let round = 0; round < ROUNDS; round++) for (const { run, results } of runs) results.push(await run());
  const median = (results: Result[]): Result => results.sort((a, b) => score(a) - score(b))[results.length >> 1];
  return Object.fromEntries(runs.map(({ name, results }) => [name, median(results)])) as Record<Name, Result>;
}
