export type Paint = (text: string) => string;

export type Style = Readonly<Record<'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan', Paint>>;

export function createStyle(colour: boolean): Style {
  const paint = (on: number, off: number): Paint => (colour ? (text) => `\x1b[${on}m${text}\x1b[${off}m` : String);
  return {
    bold: paint(1, 22),
    dim: paint(2, 22),
    red: paint(31, 39),
    green: paint(32, 39),
    yellow: paint(33, 39),
    cyan: paint(36, 39),
  };
}

function wantsColour(): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== '0' && FORCE_COLOR !== 'false';
  return Boolean(process.stdout.isTTY) && TERM !== 'dumb';
}

/** Colours for standard output. They are off in a pipe and under NO_COLOR. */
export const style: Style = createStyle(wantsColour());

/** The columns that a report may use. Longer lines are hard to read, however wide the terminal. */
export function terminalWidth(): number {
  return Math.max(40, Math.min(100, process.stdout.columns || Number(process.env.COLUMNS) || 100));
}
