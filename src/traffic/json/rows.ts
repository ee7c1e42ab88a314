import type { Wanted } from '../job.js';
import { MAX_DEPTH } from '../limits.js';
import type { Problem } from '../problem.js';
import type { Table } from '../table.js';
import { countLines } from '../text/characters.js';
import type { Block, JsonLayout, Parsed, RowParser } from '../text/layout.js';
import { Predictor } from './predictor.js';
import { JsonScanner } from './scanner.js';

/** What else may stand between records: a joined file's mark, a comment, a Markdown fence, the console consumer's last line. */
const FILLER = /^(?:\xef\xbb\xbf|(?:\/\/|#|% |```|Processed a total of )[^\r\n]*)/;
const LONGEST_FILLER = 4096;

/** Reads objects that follow one another, on lines of their own or not, or that stand in an array. */
export class JsonRows implements RowParser {
  readonly #scanner: JsonScanner;
  readonly #predictor: Predictor;

  constructor(
    readonly layout: JsonLayout,
    wanted: Wanted,
  ) {
    this.#scanner = new JsonScanner(wanted);
    this.#predictor = new Predictor(this.#scanner);
  }

  parse(table: Table, block: Block): Parsed {
    const scanner = this.#scanner;
    const { json } = scanner;
    const { bytes } = table;
    const { end, maxRows } = block;
    const predictor = block.isOfLargeInput ? this.#predictor : undefined;
    json.use(bytes);
    let lastEnd = -1;
    let at = json.skipSpace(0);
    while (at < end && table.count < maxRows) {
      const { lines } = json;
      const row = table.count;
      if (row === table.capacity) table.reserveRows(row + 1);
      const trace = predictor?.isLearning && lastEnd >= 0 ? [] : undefined;
      let next: number;
      if (bytes[at] === 0x7b) next = scanner.scanObject(table, row, at, trace);
      else if (bytes[at] === 0x6e) {
        // The console consumer prints a tombstone as `null`.
        scanner.clearRow(table, row);
        next = json.skipWord(at, 'null');
      } else {
        next = this.#skipFiller(bytes, at, end);
        if (next >= 0) {
          if (next === end && !block.isLast) break;
          at = json.skipSpace(next);
          continue;
        }
      }
      if (next < 0) return { consumed: at, lines, problem: this.#problem(bytes, block, at, ~next, lines) };
      table.numbers[row] = next - at;
      table.count = row + 1;
      if (trace?.length) predictor?.learn(bytes.subarray(lastEnd, at + 1), trace);
      lastEnd = predictor ? predictor.follow(table, next, maxRows) : next;
      at = json.skipSpace(lastEnd);
    }
    return { consumed: at, lines: json.lines };
  }

  #skipFiller(bytes: Buffer, at: number, end: number): number {
    const byte = bytes[at];
    if (byte === 0x2c || (this.layout.isArray && (byte === 0x5b || byte === 0x5d))) return at + 1;
    const filler = FILLER.exec(bytes.toString('latin1', at, Math.min(end, at + LONGEST_FILLER)));
    return filler ? at + filler[0].length : ~at;
  }

  #problem(bytes: Buffer, block: Block, start: number, fault: number, line: number): Problem | undefined {
    if (this.#scanner.json.isTooDeep) {
      const reason = `the record is nested more than ${MAX_DEPTH} levels deep, which is the limit. Remove it, or flatten it.`;
      return { code: 'INPUT_TOO_DEEP', line, reason };
    }
    if (fault >= block.end && !block.isLast) return undefined;
    const linesIn = countLines(bytes, start, fault);
    const isCut =
      fault >= block.end ||
      (this.layout.hasRecordPerLine && (linesIn > 0 || bytes[fault] === 0x0a || bytes[fault] === 0x0d));
    const code = 'MALFORMED_INPUT';
    if (fault === start)
      return { code, line, reason: 'a JSON object should start here. Remove this line, or mend it.' };
    if (isCut) return { code, line, reason: 'the JSON record is cut short. Remove it, or export the file again.' };
    const reason = `the JSON is not valid at byte ${fault - start + 1} of the record. Mend the record, or remove it.`;
    return { code, line: line + linesIn, reason };
  }
}
