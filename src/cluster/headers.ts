import type { Header } from './port.js';

/** The last value of that name. A plain loop, since it runs for every record. */
export function headerValue(headers: readonly Header[], name: string): Buffer | undefined {
  for (let at = headers.length - 1; at >= 0; at--) if (headers[at][0] === name) return headers[at][1] ?? undefined;
  return undefined;
}
