import type { Names } from '../job.js';
import { SAMPLE_ROWS } from '../limits.js';
import { PADDING } from '../table.js';
import type { Recognised } from '../text/layout.js';
import { addNamesIn } from './names.js';
import { JsonSyntax } from './syntax.js';

const COMMENTS = /^(?:\s*(?:\/\/|#|% |```).*[\r\n])*/;
const JSON_START = /^\s*(?:(\[)\s*(?:\{|\]|null)|(?:null\s+)*\{(\s*)["}])/;

const LIST_OF_OBJECTS = /"(\w{1,60})"\s*:\s*(?=\[\s*\{)/g;
const WRAPPED_SHARE = 0.6;

/** The list that makes up most of a lone document, as in `{"count": 2, "data": […]}`. It may run on beyond `head`. */
function wrappedList(head: Buffer, json: JsonSyntax, names: Names): string | undefined {
  const lists = [...head.toString('latin1', 0, 2 ** 16).matchAll(LIST_OF_OBJECTS)].slice(0, 10);
  const name = lists.find(({ 0: text, index }) => {
    const end = json.skipValue(index + text.length, 0);
    return (end < 0 ? ~end : end) - index > WRAPPED_SHARE * head.length;
  })?.[1];
  return name && ([...names.keys()].findLast((path) => path.endsWith(`.${name}`) && /^[\w.]+$/.test(path)) ?? name);
}

export function recogniseJson(text: Buffer): Recognised | undefined {
  const opening = text.toString('latin1', 0, 2 ** 16);
  const skippedBytes = COMMENTS.exec(opening)?.[0].length ?? 0;
  const start = JSON_START.exec(opening.slice(skippedBytes));
  if (!start) return undefined;
  const head = text.subarray(skippedBytes);
  const isArray = start[1] !== undefined;
  const json = new JsonSyntax();
  json.use(Buffer.concat([head, Buffer.alloc(PADDING)]));
  const names: Names = new Map();
  let [begun, records, linesWithin] = [0, 0, 0];
  for (let at = json.skipSpace(0); at < head.length && records < SAMPLE_ROWS; at = json.skipSpace(at)) {
    if ('[,]'.includes(String.fromCharCode(head[at]))) {
      at++;
      continue;
    }
    const { lines } = json;
    begun++;
    const end = json.skipValue(at, 0);
    if (end < 0) break;
    addNamesIn(names, head.toString('utf8', at, end));
    linesWithin += json.lines - lines;
    records++;
    at = end;
  }
  const hasRecordPerLine =
    linesWithin === 0 && (isArray ? records > 1 && json.lines >= records : !start[2].includes('\n'));
  const list = begun === 1 && !isArray ? wrappedList(head, json, names) : undefined;
  // What stands beside the list describes the file, and is no candidate for a key.
  if (list) for (const name of names.keys()) names.set(name, false);
  const notes = list
    ? [`The file is a single record. If its records are in the list "${list}", pipe it through jq -c '.${list}[]'.`]
    : [];
  const format = isArray ? 'JSON array' : hasRecordPerLine ? 'JSON Lines' : 'JSON';
  return { layout: { kind: 'json', isArray, hasRecordPerLine }, format, names, skippedBytes, notes };
}
