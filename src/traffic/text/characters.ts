const LF = 0x0a;
const CR = 0x0d;

/** Which of a little-endian word's four bytes is the first with a bit set in `flags`. */
export const firstFlagged = (flags: number): number => (31 - Math.clz32(flags & -flags)) >> 3;

/** Whether a line ends at this byte. Of a CR LF pair, the LF ends it. */
export const endsLine = (bytes: Uint8Array, at: number): boolean =>
  bytes[at] === LF || (bytes[at] === CR && bytes[at + 1] !== LF);

export function countLines(bytes: Uint8Array, start: number, end: number): number {
  let lines = 0;
  for (let at = start; at < end; at++) if (endsLine(bytes, at)) lines++;
  return lines;
}

/** The position after the last line end, or 0. A final CR is passed over, since its LF may follow. */
export function afterLastLine(bytes: Buffer, end: number): number {
  if (end < 2) return 0;
  return bytes.lastIndexOf(LF, end - 1) + 1 || bytes.lastIndexOf(CR, end - 2) + 1;
}

export interface Line {
  /** In Latin-1, so that a character is a byte. */
  readonly text: string;
  readonly start: number;
}

/** The first lines that are not blank. The last may be cut short. */
export function firstLines(head: Buffer, count: number): Line[] {
  const lines: Line[] = [];
  for (const found of head.toString('latin1').matchAll(/[^\r\n]+/g)) {
    if (found[0].trim() !== '' && lines.push({ text: found[0], start: found.index }) === count) break;
  }
  return lines;
}
