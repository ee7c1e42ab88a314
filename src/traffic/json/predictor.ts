import type { Table } from '../table.js';
import { countLines } from '../text/characters.js';
import type { JsonScanner } from './scanner.js';
import { compileTemplate, type Template, type Traced } from './template.js';

/** A template is judged each time that it has left so many records to the scanner. */
const TRIAL_MISSES = 1000;
/** With fewer records than this for each one missed, trying a template costs about what it saves. */
const MIN_HITS_PER_MISS = 2;
/** An input that has defeated so many has no one shape. */
const MAX_TEMPLATES = 4;
/** A call that runs for long is compiled twice: once for the loop under way, and once for later calls. */
const ROWS_PER_CALL = 16;
/** What a template may expect between two records. */
const OPENING = /^[\t\n\r ,]{0,64}\{$/;

function inSteps(template: Template, table: Table, start: number, maxRows: number): number {
  let end = start;
  for (let bound = table.count; table.count === bound && bound < maxRows; ) {
    bound = Math.min(maxRows, bound + ROWS_PER_CALL);
    end = template(table, end, bound);
  }
  return end;
}

/** Expects records to have the shape of an earlier one, for as long as that pays. */
export class Predictor {
  /** A shape that has no template is tried all the same, and fails. */
  #template: Template | undefined;
  #isTrying = false;
  #tries = 0;
  #hits = 0;
  #misses = 0;

  constructor(readonly scanner: JsonScanner) {}

  get isLearning(): boolean {
    return !this.#isTrying && this.#tries < MAX_TEMPLATES;
  }

  /** `opening` runs from the end of the record before to this one's brace. */
  learn(opening: Buffer, steps: readonly Traced[]): void {
    if (!OPENING.test(opening.toString('latin1'))) return;
    this.#isTrying = true;
    this.#tries++;
    const openingLines = countLines(opening, 0, opening.length);
    this.#template = compileTemplate({ opening, openingLines, steps }, this.scanner);
  }

  /** Adds the records that are as expected from `start` on, and gives the end of the last. */
  follow(table: Table, start: number, maxRows: number): number {
    if (!this.#isTrying) return start;
    const { count } = table;
    const end = this.#template ? inSteps(this.#template, table, start, Math.min(maxRows, table.capacity)) : start;
    this.#hits += table.count - count;
    if (++this.#misses < TRIAL_MISSES) return end;
    if (this.#hits < MIN_HITS_PER_MISS * this.#misses) this.#isTrying = false;
    this.#hits = 0;
    this.#misses = 0;
    return end;
  }
}
