import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, type Scalar, visit } from 'yaml';
import { KeylaneError, messageOf } from '../../errors.js';
import { fileProblem } from '../../file-problem.js';
import { utf8Text } from '../utf8.js';
import { examinePlan } from './check.js';
import { invalidPlan, type PlanPath, show } from './findings.js';
import type { CheckedPlan } from './types.js';

const MAX_FILE_BYTES = 2 ** 20;
const COUNT_FIELDS: readonly unknown[] = ['version', 'partitions', 'replicationFactor'];

/** What pasting from a page or a chat leaves behind. The parser's own messages do not name these. */
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/^```/m, 'This line is a Markdown code fence. Remove it, and the one that closes it.'],
  [/^ *\/\//m, 'A comment starts with # here, not with //.'],
  [/^ *\u00a0|:\u00a0/m, 'This line has a no-break space, which YAML does not count as a space. Type a plain one.'],
];

interface Located {
  /** Where in the text. */
  readonly offset: number;
  readonly message: string;
}

/** Reads a plan from a YAML or JSON file. Throws INVALID_PLAN with the line and reason of each problem. */
export async function readPlanFile(path: string): Promise<CheckedPlan> {
  let bytes: Buffer;
  try {
    bytes = await buffer(createReadStream(path, { end: MAX_FILE_BYTES }));
  } catch (cause) {
    throw new KeylaneError(`Cannot read the plan ${path}: ${fileProblem(cause)}.`, { code: 'UNREADABLE_PLAN', cause });
  }
  if (bytes.length > MAX_FILE_BYTES) throw invalidPlan([`${path} is over 1 MiB, which is too large for a plan.`]);
  // YAML counts a lone CR as a line break, and the parser does not.
  return parsePlan(utf8Text(bytes).replace(/\r\n?/g, '\n'), path);
}

/** As `readPlanFile`, from text. `source` is what messages call it. */
export function parsePlan(text: string, source = 'plan'): CheckedPlan {
  const lineCounter = new LineCounter();
  // The failsafe schema reads every scalar as text, so that the keys 007, 1e3, no and null stay what was typed.
  const document = parseDocument(text, { schema: 'failsafe', lineCounter, prettyErrors: false, uniqueKeys: false });
  let located = syntaxProblems(text, document);
  if (located.length === 0) located = prepareValues(document);
  if (located.length === 0) {
    const { plan, problems } = examinePlan(plainValue(document, source));
    if (plan) return plan;
    located = problems.map(({ path, message }) => ({ offset: offsetOf(document, path), message }));
  }
  located.sort((a, b) => a.offset - b.offset);
  throw invalidPlan(
    located.map(({ offset, message }) => `${source} line ${lineCounter.linePos(offset).line || 1}: ${message}`),
  );
}

/** Only the first, since the rest mostly follow from it. */
function syntaxProblems(text: string, { errors, warnings }: Document): Located[] {
  const undecoded = text.search(/[\0\uFFFD]/);
  if (undecoded >= 0) {
    return [
      { offset: undecoded, message: 'This is not UTF-8 text. Save it as UTF-8; write a binary key as hex:00ff.' },
    ];
  }
  const pasted = errors.length > 0 && PASTED.find(([pattern]) => pattern.test(text));
  if (pasted) return [{ offset: text.search(pasted[0]), message: pasted[1] }];
  return [...errors, ...warnings].slice(0, 1).map(({ code, pos, message }) => ({
    offset: pos[0],
    message:
      code === 'MULTIPLE_DOCS'
        ? 'A second YAML document starts here. Give each stream a file of its own.'
        : `This is not valid YAML: ${message}. Check the indentation, and put names with punctuation in quotes.`,
  }));
}

/** Turns counts into numbers and empty values into null, and reports names that a plain object would lose. */
function prepareValues(document: Document): Located[] {
  const problems: Located[] = [];
  const salt = document.get('salt', true);
  visit(document, {
    Map(_, map) {
      const seen = new Set<unknown>();
      for (const { key, value } of map.items) {
        const offset = (isNode(key) ? key : map).range?.[0] ?? 0;
        const name = isScalar(key) ? key.value : undefined;
        if (name === undefined) problems.push({ offset, message: 'A name must be text. Put it in quotes.' });
        else if (seen.has(name)) problems.push({ offset, message: `${show(name)} is given twice. Keep one of them.` });
        seen.add(name);
        if (isScalar(value)) value.value = typedValue(value, map === salt || COUNT_FIELDS.includes(name));
      }
    },
  });
  return problems;
}

function typedValue({ value, type }: Scalar, isCount: boolean): unknown {
  if (type === 'PLAIN' && ['', '~', 'null'].includes(String(value))) return null;
  // A leading zero is left as text and refused: YAML 1.1 reads 012 as ten.
  return isCount && /^-?(0|[1-9]\d*)(\.\d+)?$/.test(String(value)) ? Number(value) : value;
}

function plainValue(document: Document, source: string): unknown {
  try {
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (cause) {
    throw invalidPlan([`${source}: ${messageOf(cause)}. A name that starts with * needs quotes.`]);
  }
}

/** Where the deepest part of the path that is in the file was written. */
function offsetOf(document: Document, path: PlanPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    if (!pair) break;
    offset = (pair.key as Scalar).range?.[0] ?? offset;
    node = pair.value;
  }
  return offset;
}
