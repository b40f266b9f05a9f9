/* eslint-disable no-control-regex -- This file is about control characters. */

/** A command's output as a terminal would leave it: with no colour codes, and overwritten lines gone. */
export function cleanOutput(output: string): string {
  return output
    .replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))/g, '')
    .split('\n')
    .map((line) => line.trimEnd().split('\r').at(-1))
    .join('\n')
    .trimEnd();
}

/** Spells out characters that could hide or reorder part of what the user is asked to allow. */
export function visible(text: string): string {
  return text.replace(
    /[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** A tool's arguments, one to a line, with texts as they are rather than as JSON. */
export function describeInput(input: unknown): string {
  const show = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
  if (typeof input !== 'object') return show(input ?? '');
  return Object.entries(input ?? {})
    .map(([name, value]) => `${name}: ${show(value)}`)
    .join('\n');
}

/** Shortens the path of a file that is inside a folder. */
export function shorten(path: string, cwd: string): string {
  return path.startsWith(cwd) && /[\\/]/.test(path.charAt(cwd.length)) ? path.slice(cwd.length + 1) : path;
}

export const baseName = (path: string) => path.split(/[\\/]/).at(-1) ?? path;
