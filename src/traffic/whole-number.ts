/** `1.000` could be either of these, so it is neither. */
const DOUBTFUL = /^[+-]?[1-9]\d{0,2}\.000$/;
const PLAIN = /^([+-]?\d{1,30})(?:\.0+|,00?)?$/;
const GROUPED = /^[+-]?[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(?:\1\d{3}){0,8}$/;

/** The sign and digits of a number that has to be whole, also as a spreadsheet saves it: `1200.0`, `1,200` or `1 200`. */
export function wholeNumberDigits(spelled: string): string | undefined {
  const text = spelled.trim();
  if (DOUBTFUL.test(text)) return undefined;
  return PLAIN.exec(text)?.[1] ?? (GROUPED.test(text) ? text.replace(/[^\d+-]/g, '') : undefined);
}
