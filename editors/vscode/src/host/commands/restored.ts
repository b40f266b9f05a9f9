// Tells the user what a revert, a rewind or an undo did, or would do.

import * as vscode from 'vscode';
import type { Restored } from '../../protocol.ts';
import { sentence } from '../../shared/format.ts';
import { complain, inform, warn } from '../notify.ts';
import type { Context } from './context.ts';

const shownFiles = 12;

function some(lines: string[]): string[] {
  const more = lines.length - shownFiles;
  return more > 0 ? [...lines.slice(0, shownFiles), `and ${more} more`] : lines;
}

const cautions = ({ skipped, warnings }: Restored) => [
  ...some(skipped.map(({ path, reason }) => `Left alone: ${path} (${reason}).`)),
  ...warnings.map(sentence),
];

export function preview(plan: Restored): string {
  const files = some(plan.files.map(({ path, status }) => `${status === 'added' ? 'Delete' : 'Restore'} ${path}`));
  return [[plan.summary], files, cautions(plan)].flatMap((lines) => lines.join('\n') || []).join('\n\n');
}

export const hasChoice = ({ skipped }: Restored) => skipped.some((file) => file.canChoose);

/** Asks which of the skipped files to take back all the same. Returns nothing after Escape. */
export async function pickSkipped({ skipped }: Restored): Promise<string[] | undefined> {
  const choices = skipped.filter((file) => file.canChoose).map(({ path, reason }) => ({ label: path, detail: reason }));
  const placeHolder = 'These may have work of yours. Tick any to take back too';
  return (await vscode.window.showQuickPick(choices, { placeHolder, canPickMany: true }))?.map(({ label }) => label);
}

/** With `again`, it offers to include the files that were skipped. */
export function report(
  context: Context,
  sessionId: string | undefined,
  restored: Restored,
  again?: (include: string[]) => Promise<void>,
): void {
  const { undoId, summary } = restored;
  const notes = cautions(restored);
  // The chat says it, and has the undo.
  if (notes.length === 0 && context.chats.isVisible(sessionId ?? '') && restored.files.length + restored.turns > 0)
    return;
  const choices = [...(undoId ? ['Undo'] : []), ...(again && hasChoice(restored) ? ['Include Files…'] : [])];
  async function offer() {
    const choice = await (notes.length > 0 ? warn : inform)([summary, ...notes].join(' '), ...choices);
    if (choice === 'Undo' && undoId) {
      await takeBack(context, sessionId, undoId);
    } else if (choice) {
      const include = await pickSkipped(restored);
      if (include?.length) await again?.(include);
    }
  }
  offer().catch(complain);
}

export async function takeBack(
  context: Context,
  sessionId: string | undefined,
  undoId: string,
  include?: string[],
): Promise<void> {
  const restored = await context.server.run('undo', { sessionId, undoId, include });
  // An undo of this would bring back only the files, so none is offered.
  report(context, sessionId, { ...restored, undoId: undefined }, (more) => takeBack(context, sessionId, undoId, more));
}
