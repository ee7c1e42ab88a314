import { isObject, parseJson } from '../json/names.js';
import { firstLines } from '../text/characters.js';
import type { ConsolePart, Recognised } from '../text/layout.js';
import { CLOSING_LINE, LABELS } from './console-rows.js';

const LINES_JUDGED = 200;
const LABELLED = /^(?:(?:CreateTime|LogAppendTime|Partition|Offset|Delivery|Epoch):(?:-?\d+|NOT_PRESENT)|NO_TIMESTAMP)/;
const HEADERS = /^(?:NO_HEADERS|[\w.$-]+:.*)$/;
const SEPARATOR = /^(?:\t| ?([^\w\s{["])\1* ?| )/;
/** A key, a separator, and a value that is a JSON object. */
const KEYED = /^(.{1,256}?)(\t| ?[|:;,=-]{1,3}>? ?| )(\{\s*".*\})$/;

const labelledPart = (text: string): ConsolePart =>
  (Object.keys(LABELS) as ConsolePart[]).find((part) => LABELS[part]?.some((label) => text.startsWith(label))) ??
  'other';
const isDocument = (text: string): boolean => text.startsWith('{') && isObject(parseJson(text));

/** Without labels, only a JSON value on the first lines tells a dump from a table with a header. */
function bareSeparator(lines: readonly string[]): string | undefined {
  const first = lines.find((line) => !/\Wnull$/.test(line))?.trim() ?? '';
  if (/^\[\s*\{/.test(first)) return undefined;
  if (first.includes('\t') && isDocument(first.slice(first.lastIndexOf('\t') + 1))) return '\t';
  if (/^(?:null|NO_HEADERS)\t/.test(lines[0])) return '\t';
  const keyed = first.startsWith('{') ? null : KEYED.exec(first);
  return keyed && isDocument(keyed[3]) ? keyed[2] : undefined;
}

/** What follows the labels: headers, key and value, each of which may be left out. */
function unlabelledParts(rests: readonly string[], separator: string): ConsolePart[] {
  if (rests.every((rest) => rest === '')) return [];
  const rows = rests.map((rest) => (isDocument(rest) ? [rest] : rest.split(separator)));
  // The middle count, so that a line cut short or a separator within a value decides nothing.
  const count = rows.map((row) => row.length).sort((a, b) => a - b)[rows.length >> 1];
  const couldBeHeaders = rows.every(([first]) => HEADERS.test(first));
  const mustBeHeaders = couldBeHeaders && rows.some(([first]) => first === 'NO_HEADERS');
  const hasDocuments = rows.some((row) => row[count - 1]?.startsWith('{'));
  if (count === 1) return [mustBeHeaders ? 'headers' : hasDocuments ? 'value' : 'key'];
  if (count === 2) return mustBeHeaders ? ['headers', hasDocuments ? 'value' : 'key'] : ['key', 'value'];
  return couldBeHeaders ? ['headers', 'key', 'value'] : ['key', 'value'];
}

export function recogniseConsole(head: Buffer, isCertain: boolean): Recognised | undefined {
  const lines = firstLines(head, LINES_JUDGED).filter(({ text }) => !text.startsWith(CLOSING_LINE));
  if (lines.length === 0) return undefined;
  // Warnings of the tool may come first.
  const labelled = lines.filter(({ text }) => LABELLED.test(text));
  const isLabelled = labelled.length > 0 && (labelled[0] === lines[0] || labelled.length > lines.length / 2);
  const records = isLabelled ? labelled : lines;
  let rests = records.map(({ text }) => text);
  const found = isLabelled ? (SEPARATOR.exec(rests[0].replace(LABELLED, ''))?.[0] ?? '\t') : bareSeparator(rests);
  if (found === undefined && !isCertain) return undefined;
  const separator = found ?? '\t';
  const parts: ConsolePart[] = [];
  while (LABELLED.test(rests[0])) {
    parts.push(labelledPart(rests[0]));
    rests = rests.map((rest) => rest.replace(LABELLED, '').slice(separator.length));
  }
  const unlabelled = unlabelledParts(rests, separator);
  parts.push(...unlabelled);
  const notes = [];
  if (unlabelled.join() === 'key') notes.push('Each line has one part without a label, which was taken as the key.');
  return {
    layout: { kind: 'console', separator, parts, lineEnd: lines.length > 1 && !head.includes('\n') ? '\r' : '\n' },
    format: 'console consumer dump',
    names: new Map(parts.filter((part) => part !== 'other').map((part) => [part, true])),
    skippedBytes: records[0].start,
    notes,
  };
}
