// Where hunks lie in a file, and what is offered above them.

import type { ChangedFile, Hunk, KeepArgs } from '../../protocol.ts';
import { plural } from '../../shared/format.ts';

export interface Lens {
  /** From 0. */
  line: number;
  title: string;
  tooltip?: string;
  verb?: 'keep' | 'revert';
  selection?: Pick<KeepArgs, 'hunkId' | 'path'>;
}

export const pendingIn = (file: ChangedFile) => file.hunks.filter(({ state }) => state === 'pending');

/** Its first and last line, from 0. A deletion has the line after it, or the last of the file. */
export function linesOf({ line, inserted }: Hunk, lineCount: number): [first: number, last: number] {
  const within = (index: number) => Math.max(0, Math.min(index, lineCount - 1));
  return [within(line - 1), within(line - 2 + Math.max(1, inserted))];
}

/** VS Code drops an ordinary space after an icon. */
export function lensesOf(file: ChangedFile, lineCount: number, unsaved: boolean): Lens[] {
  const open = file.hunks.filter(({ state }) => state === 'pending' || state === 'conflict');
  if (open.length === 0) return [];
  if (unsaved) return [{ line: 0, title: `Save to review ${plural(open.length, 'change')}` }];
  const lenses = open.flatMap((hunk): Lens[] => {
    const common = { line: linesOf(hunk, lineCount)[0], selection: { hunkId: hunk.id } };
    const keep: Lens = { ...common, title: '$(check)\u00a0Keep', verb: 'keep' };
    if (hunk.state === 'conflict')
      return [keep, { line: common.line, title: 'Changed since, so it cannot be reverted' }];
    const title = file.status === 'added' ? '$(discard)\u00a0Revert (deletes the file)' : '$(discard)\u00a0Revert';
    return [keep, { ...common, title, verb: 'revert', tooltip: hunk.diff.slice(0, 2000) }];
  });
  if (file.userSaved) lenses.push({ line: 0, title: '$(warning)\u00a0Some of these changes may be your own' });
  return lenses;
}
