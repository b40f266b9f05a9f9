// Where hunks lie in a file, and what is offered above them.

import type { ChangedFile, Hunk } from '../../protocol.ts';
import { plural } from '../../shared/format.ts';

export interface Lens {
  /** From 0. */
  line: number;
  title: string;
  tooltip?: string;
  command?: 'keepHunk' | 'revertHunk' | 'commentOnHunk';
  hunkId?: string;
}

/** The hunks that are not reviewed yet, whoever made them. */
export const openIn = (file: ChangedFile) =>
  file.hunks.filter(({ state }) => state === 'pending' || state === 'conflict' || state === 'other');

/** Its first and last line, from 0. A deletion has the line after it, or the last of the file. */
export function linesOf({ line, inserted }: Hunk, lineCount: number): [first: number, last: number] {
  const within = (index: number) => Math.max(0, Math.min(index, lineCount - 1));
  return [within(line - 1), within(line - 2 + Math.max(1, inserted))];
}

/** The open hunk on a line, from 0. The agent's comes before another's, and a change of text before one of permissions. */
export function hunkAt(file: ChangedFile, line: number, lineCount: number): Hunk | undefined {
  const rank = (hunk: Hunk) => (hunk.state === 'other' ? 2 : 0) + (modesOf(hunk) ? 1 : 0);
  return openIn(file)
    .filter((hunk) => {
      const [first, last] = linesOf(hunk, lineCount);
      return first <= line && line <= last;
    })
    .sort((a, b) => rank(a) - rank(b))[0];
}

function modesOf({ diff }: Hunk): [before: string, after: string] | undefined {
  const [, before, after] = /^mode (\d+) → (\d+)/.exec(diff) ?? [];
  return before && after ? [before, after] : undefined;
}

/** Puts into words a change that a diff of the file's text would not show. */
export function inWords(file: ChangedFile, hunk: Hunk): { about: string; before: string; after: string } | undefined {
  const modes = modesOf(hunk);
  if (modes) return { about: 'permissions', before: `Mode ${modes[0]}`, after: `Mode ${modes[1]}` };
  if (file.oldPath && !hunk.diff) return { about: 'renamed', before: file.oldPath, after: file.path };
  if (hunk.diff) return undefined;
  const kind = file.binary ? 'binary' : file.status !== 'modified' && hunk.inserted + hunk.removed === 0 && 'empty';
  return kind ? { about: kind, before: '', after: `This ${kind} file was ${file.status}.` } : undefined;
}

/** What a revert does, where that is more than the lines show. */
function effectOf(file: ChangedFile, hunk: Hunk): string {
  const modes = modesOf(hunk);
  if (modes) return ` (mode ${modes[1]} back to ${modes[0]})`;
  const effects: Partial<Record<string, string>> = {
    added: ' (deletes the file)',
    deleted: ' (restores the file)',
    renamed: ' (renames the file back)',
  };
  return effects[file.status] ?? '';
}

/** VS Code drops an ordinary space after an icon. */
export function lensesAbove(file: ChangedFile, hunk: Hunk, line: number): Lens[] {
  const common = { line, hunkId: hunk.id };
  const asks = hunk.state === 'pending' ? '' : '…';
  const keep: Lens = { ...common, title: '$(check)\u00a0Keep', command: 'keepHunk' };
  const title = `$(discard)\u00a0Revert${effectOf(file, hunk)}${asks}`;
  const revert: Lens = { ...common, title, command: 'revertHunk', tooltip: hunk.diff.slice(0, 2000) };
  if (hunk.state === 'other') return [{ line, title: '$(person)\u00a0Not the agent’s' }, keep, revert];
  const comment: Lens = { ...common, title: '$(comment)\u00a0Comment', command: 'commentOnHunk' };
  return [keep, revert, comment, ...(hunk.state === 'conflict' ? [{ line, title: 'Changed since' }] : [])];
}

export function lensesOf(file: ChangedFile, lineCount: number, unsaved: boolean): Lens[] {
  const open = openIn(file);
  if (unsaved && open.length > 0) return [{ line: 0, title: `Save to review ${plural(open.length, 'change')}` }];
  return open.flatMap((hunk) => lensesAbove(file, hunk, linesOf(hunk, lineCount)[0]));
}
