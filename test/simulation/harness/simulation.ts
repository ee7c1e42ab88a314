/** Prints a line of a run's history. It is undefined unless one seed is being replayed. */
export type Trace = ((line: string) => void) | undefined;

/** How often each thing happened in a run, so that a test can tell that the seeds reach it. */
export type Tally = Record<string, number>;

/**
 * What `test/simulation/NAME/simulate.ts` exports as `simulate`. The same seed gives the same run. A broken guarantee is
 * an error with the code GUARANTEE_BROKEN, or the virtual clock's TIME_LIMIT or DEADLOCK.
 */
export type Simulate = (seed: number, trace: Trace) => Promise<Tally>;

export interface Edit {
  /** From the project's root. */
  readonly file: string;
  /** Must occur exactly once. Line breaks and indentation are ignored. */
  readonly find: string;
  readonly replace: string;
}

/** A safety rule, and how to take it out. `test/simulation/NAME/mutations.ts` exports a list as `mutations`. */
export interface Mutation {
  readonly rule: string;
  readonly edits: readonly Edit[];
}

export interface Failure {
  readonly seed: number;
  readonly message: string;
  /** False for a crash or a hang, which a faulty edit would cause too. */
  readonly isViolation: boolean;
}

export interface Outcome {
  readonly tally: Tally;
  readonly failure?: Failure;
}
