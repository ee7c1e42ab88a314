import { escapeInvisible } from '../../partitioning/key-text.js';

/** Text that is already HTML. Only `html` makes it, so nothing reaches the page unescaped by mistake. */
class Markup {
  constructor(readonly source: string) {}
}

export type { Markup };
export type Content = Markup | string | number | false | null | undefined | readonly Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === null || content === undefined) return '';
  return escapeInvisible(String(content)).replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(parts.map((part, index) => part.replace(/\n\s+/g, '\n') + render(contents[index])).join(''));
}

/** Columns named in `numeric` are set to the right. It scrolls by itself on a narrow screen. */
export function table(
  label: string,
  columns: readonly string[],
  rows: readonly (readonly Content[])[],
  numeric: readonly number[] = [],
): Markup {
  const kind = (column: number): string => (numeric.includes(column) ? 'number' : 'text');
  return html`<div class="scroll" role="group" aria-label="${label}" tabindex="0"><table>
    <thead><tr>${columns.map((name, column) => html`<th scope="col" class="${kind(column)}">${name}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => html`<tr>${row.map((cell, column) => html`<td class="${kind(column)}">${cell}</td>`)}</tr>`)}</tbody>
    </table></div>`;
}

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

export function badge(text: string, tone: Tone = 'plain'): Markup {
  return html`<span class="badge ${tone}">${text}</span>`;
}

/** Sets the flags in a sentence as code, which also keeps a line from breaking after their dashes. */
export function prose(text: string): Content {
  return text
    .split(/(?<=\s)(--[a-z][a-z-]{1,20})/)
    .map((part, index) => (index % 2 ? html`<code class="flag">${part}</code>` : part));
}

export function bullets(items: readonly string[], kind = ''): Content {
  return items.length > 0 && html`<ul class="${kind}">${items.map((item) => html`<li>${prose(item)}</li>`)}</ul>`;
}

/** Radio buttons drawn as one control, with the one at `chosen` checked. */
export function switcher(name: string, legend: string, labels: readonly string[], chosen = 0): Markup {
  const option = (label: string, index: number): Markup =>
    html`<label><input type="radio" name="${name}" value="${index}" ${index === chosen && 'checked'}><span>${label}</span></label>`;
  return html`<div class="switcher needs-script" role="radiogroup" aria-label="${legend}">${labels.map(option)}</div>`;
}
