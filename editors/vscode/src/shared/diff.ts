import { applyPatch, parsePatch, reversePatch, type StructuredPatch } from 'diff';

const noFile = '/dev/null';

/** What a unified diff does to one file. */
export interface FileDiff {
  path: string;
  added: number;
  removed: number;
  patch: StructuredPatch;
}

/** Returns nothing for text that is not a whole diff. */
export function parseDiff(diff: string): FileDiff[] {
  let patches: StructuredPatch[];
  try {
    patches = parsePatch(diff);
  } catch {
    return [];
  }
  return patches.flatMap((patch) => {
    const path = patch.newFileName === noFile ? patch.oldFileName : patch.newFileName;
    const count = (sign: string) => linesOf(patch).filter((line) => line.startsWith(sign)).length;
    return path ? [{ path, added: count('+'), removed: count('-'), patch }] : [];
  });
}

const linesOf = (patch: StructuredPatch) => patch.hunks.flatMap((hunk) => hunk.lines);

/** An agent's report of an edit may have spaces where the file has tabs. */
const compareLine = (_number: number, line: string | undefined, _sign: string, wanted: string) =>
  line?.trimStart() === wanted.trimStart();

/**
 * The two sides of an edit. They are whole files if the edit fits the file's
 * present text, and otherwise only the lines that the diff has.
 */
export function sidesOf({ patch }: FileDiff, present: string | undefined, applied: boolean): [string, string] {
  if (present !== undefined && patch.oldFileName !== noFile) {
    const other = applyPatch(present, applied ? reversePatch(patch) : patch, { compareLine });
    if (other !== false) return applied ? [other, present] : [present, other];
  }
  const side = (sign: string) =>
    patch.hunks
      .map((hunk) =>
        hunk.lines.flatMap((line) => (line.startsWith(sign) || line.startsWith(' ') ? `${line.slice(1)}\n` : [])),
      )
      .map((lines) => lines.join(''))
      .join('⋯\n');
  // An agent may "create" a file that exists.
  const replaced = patch.oldFileName === noFile && !applied ? present : undefined;
  return [replaced ?? side('-'), side('+')];
}
