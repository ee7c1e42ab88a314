/** One line of the benchmark's table. */
export interface Row {
  readonly work: string;
  /** keylane's figure, with its unit. */
  readonly measured: string;
  /** The peer or the limit that it is compared with, measured in the same run. */
  readonly against?: string;
  readonly target?: string;
  /** Undefined for a row without a target. */
  readonly met?: boolean;
}
