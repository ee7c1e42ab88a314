import { isObject, parseJson } from '../json/names.js';

const WIDE_ESCAPES = /\\\\|(?:\\u(?!00[0-7])[0-9a-f]{4})+/gi;

const asBytes = (text: string): string => Buffer.from(text).toString('latin1');

function valueText(value: unknown): string | null {
  if (isObject(value) && 'payload' in value) return valueText(value.payload);
  if (Array.isArray(value)) return valueText(value.at(-1));
  return value == null ? null : typeof value === 'string' ? value : JSON.stringify(value);
}

function pairsOf(headers: unknown): [unknown, unknown][] {
  if (isObject(headers)) return Object.entries(headers);
  if (!Array.isArray(headers)) return [];
  if (headers.every(isObject)) return headers.map(({ key, value }) => [key, value]);
  return headers.flatMap((name, index) => (index % 2 === 0 ? [[name, headers[index + 1]]] : []));
}

/**
 * A record's headers as any of the tools writes them. The last of a name wins.
 * The text and the values are in Latin-1, a character for each byte, so that binary values survive.
 */
export function parseHeaders(text: string | null): Map<string, string | null> {
  if (text === null || text === 'NO_HEADERS') return new Map();
  const pairs = /^[[{]/.test(text)
    ? pairsOf(
        parseJson(
          text.replace(WIDE_ESCAPES, (found) => (found === '\\\\' ? found : asBytes(JSON.parse(`"${found}"`)))),
        ),
      )
    : text.split(/,(?=[\w.$-]+:)/).map((pair) => pair.split(/:(.*)/s).map((part) => (part === 'null' ? null : part)));
  return new Map(pairs.map(([name, value]) => [Buffer.from(String(name), 'latin1').toString(), valueText(value)]));
}
