// Commands that show, keep and revert an agent's changes.

import * as vscode from 'vscode';
import type { KeepArgs, RevertArgs } from '../../protocol.ts';
import { age, facts, plural } from '../../shared/format.ts';
import { confirm, inform } from '../notify.ts';
import { linesOf, pendingIn } from '../review/hunks.ts';
import { type Command, type Context, isSession, pick, sessionOf } from './context.ts';
import { report } from './restored.ts';

const unchanged = 'Open a file that the session has changed. Review Changes lists them.';

export const reviewChanges: Command = async (context, arg, turnId) => {
  const session = context.sessions.note(await sessionOf(context, arg));
  context.review.follow(session.id);
  await context.multiDiff.open(session, typeof turnId === 'string' ? turnId : undefined);
};

export const reviewTurn: Command = async (context, arg) => {
  const session = await sessionOf(context, arg);
  const { checkpoints } = await context.server.run('checkpoints', { sessionId: session.id });
  const turns = checkpoints.filter(({ turnId, files }) => turnId && files > 0).reverse();
  if (turns.length === 0) throw new Error('No turn of this session has changed a file.');
  const turnId = await pick(
    'Which turn’s changes?',
    turns.map(({ title = '', files, at, turnId: value }) => ({
      label: title,
      description: facts(plural(files, 'file'), age(at)),
      value,
    })),
  );
  await reviewChanges(context, session, turnId);
};

/** A code lens names its hunk. From the palette, it is the one at the cursor. */
function hunkOf({ review }: Context, arg: unknown): KeepArgs {
  if (typeof arg === 'object' && arg !== null && 'hunkId' in arg) return arg as KeepArgs;
  const editor = vscode.window.activeTextEditor;
  const file = editor && review.fileAt(editor.document.uri);
  if (!file) throw new Error(unchanged);
  if (editor.document.isDirty) throw new Error('Save the file first.');
  const { line } = editor.selection.active;
  const hunk = pendingIn(file).find((pending) => {
    const [first, last] = linesOf(pending, editor.document.lineCount);
    return first <= line && line <= last;
  });
  if (!hunk) throw new Error('There is no change to review at the cursor.');
  return { sessionId: review.sessionId, hunkId: hunk.id };
}

function fileOf({ review, multiDiff }: Context, arg: unknown): KeepArgs {
  const uri = arg instanceof vscode.Uri ? arg : vscode.window.activeTextEditor?.document.uri;
  const file = uri && review.fileAt(uri);
  if (!file) throw new Error(unchanged);
  return { sessionId: review.sessionId, ...multiDiff.active, path: file.path };
}

/** In the diff of a turn, only that turn's. */
async function allOf(context: Context, arg: unknown): Promise<KeepArgs> {
  const shown = isSession(arg) ? undefined : context.multiDiff.active;
  return { ...(shown ?? { sessionId: (await sessionOf(context, arg)).id }), all: true };
}

async function revert(context: Context, args: RevertArgs): Promise<void> {
  const restored = await context.server.run('revert', args);
  report(context, args.sessionId, restored, (include) => revert(context, { ...args, include }));
}

export const keepHunk: Command = (context, arg) => context.server.run('keep', hunkOf(context, arg));

export const keepFile: Command = (context, arg) => context.server.run('keep', fileOf(context, arg));

export const keepAll: Command = async (context, arg) => {
  const { hunks } = await context.server.run('keep', await allOf(context, arg));
  void inform(hunks > 0 ? `Kept ${plural(hunks, 'change')}.` : 'There are no changes to review.');
};

/** The editor shows the result, and the chat has the undo. */
export const revertHunk: Command = (context, arg) => context.server.run('revert', hunkOf(context, arg));

export const revertFile: Command = (context, arg) => revert(context, fileOf(context, arg));

export const revertAll: Command = async (context, arg) => {
  const all = await allOf(context, arg);
  const question = `Revert all changes of this ${all.turnId ? 'turn' : 'session'} that you have not kept?`;
  if (await confirm(question, 'Your own later edits stay. You can undo this.', 'Revert')) await revert(context, all);
};
