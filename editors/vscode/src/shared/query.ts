/** Makes a query of what has been typed so far: the last word may be unfinished. Returns '' if it has no word. */
export function asYouType(typed: string): string {
  if (!/[\p{L}\p{N}]/u.test(typed)) return '';
  const inPhrase = typed.split('"').length % 2 === 0;
  if (inPhrase) return `${typed}"`;
  return /[\p{L}\p{N}]$/u.test(typed) ? `${typed}*` : typed;
}
