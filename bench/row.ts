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
  /** Draws a bar in the chart. `times` is above 1 where keylane is ahead. */
  readonly bar?: { readonly label: string; readonly times: number };
}

export const whole = (figure: number): string => Math.round(figure).toLocaleString('en-US');
export const perSecond = (rate: number): string => `${whole(rate)}/s`;
export const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
export const times = (ratio: number): string => `${ratio >= 100 ? whole(ratio) : ratio.toFixed(2)}×`;
export const mebibytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;
