import { createRequire } from 'node:module';
import { stripVTControlCharacters } from 'node:util';
import { escapeInvisible } from '../../partitioning/key-text.js';
import { style, terminalWidth } from './style.js';

const PLAIN = /^[\x20-\x7e…·▁-▏]*$/;
let stringWidth: ((text: string) => number) | undefined;

/** The columns that text takes: colours take none, and East Asian characters two. */
export function displayWidth(text: string): number {
  const bare = stripVTControlCharacters(text);
  if (PLAIN.test(bare)) return bare.length;
  // Loaded on first need, as it adds a third to the start-up of a short command.
  stringWidth ??= createRequire(import.meta.url)('string-width').default as (text: string) => number;
  return stringWidth(bare);
}

export function pad(text: string, width: number, align: 'left' | 'right' = 'left'): string {
  const spaces = ' '.repeat(Math.max(0, width - displayWidth(text)));
  return align === 'left' ? text + spaces : spaces + text;
}

/** Cuts uncoloured text to `width` columns, ending it with an ellipsis. */
export function truncate(text: string, width: number): string {
  if (displayWidth(text) <= width) return text;
  let kept = '';
  for (const character of text) {
    if (displayWidth(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}

export interface WrapOptions {
  readonly width?: number;
  readonly indent?: string;
  /** Replaces `indent` on the first line, as a bullet does. */
  readonly firstIndent?: string;
}

/** Breaks a paragraph at spaces. A word longer than the line stays whole, so that it can be copied. */
export function wrap(text: string, options: WrapOptions = {}): string[] {
  const { width = terminalWidth(), indent = '', firstIndent = indent } = options;
  const [first, ...words] = text.split(' ');
  const lines = [firstIndent + first];
  for (const word of words) {
    const longer = `${lines[lines.length - 1]} ${word}`;
    if (displayWidth(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(indent + word);
  }
  return lines;
}

/** Indented and wrapped, with users' text made safe. */
export function paragraph(text: string, indent = '  '): string[] {
  return wrap(escapeInvisible(text), { indent });
}

/** A title and its lines, or nothing when there are no lines. */
export function section(title: string, ...parts: (readonly string[])[]): string[] {
  const lines = parts.flat();
  return lines.length === 0 ? [] : ['', style.bold(title), ...lines];
}
