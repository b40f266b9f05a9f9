// Commands that write review comments, withdraw them and send them to the agent.

import * as vscode from 'vscode';
import type { DraftComment } from '../review/drafts.ts';
import type { Sighting } from '../review/marks.ts';
import { literal } from '../../shared/format.ts';
import { saveBeforeTurn } from '../workspace.ts';
import { ask, type Command, type Context, isSession, pick, sessionOf } from './context.ts';
import { agreeToRevert } from './restored.ts';
import { checkText, sightingAt, sightingOf, stillThere } from './sightings.ts';

const question = 'A comment for the agent';

/** The session whose changes and drafts are shown in the files. */
async function reviewed(context: Context, arg?: unknown): Promise<string> {
  const shown = isSession(arg) ? undefined : context.review.scope.sessionId;
  const sessionId = shown ?? context.sessions.note(await sessionOf(context, arg)).id;
  if (!shown) context.review.follow({ sessionId });
  return sessionId;
}

async function onLines(context: Context, document: vscode.TextDocument, range: vscode.Range, words?: string) {
  const seen = { document, version: document.version };
  const sessionId = await reviewed(context);
  await checkText(seen);
  const text = words ?? (await ask(question));
  await checkText(seen);
  const lines = { line: range.start.line + 1, endLine: range.end.line + 1 };
  await context.server.run('comment', { sessionId, path: document.uri.fsPath, ...lines, text });
}

async function withRevert(context: Context, sighting: Sighting, words?: string) {
  const { hunk, selection } = await stillThere(context, sighting);
  const include = await agreeToRevert(context, selection, hunk);
  const text = words ?? (await ask('Why the change is reverted, for the agent'));
  await context.server.run('comment', { ...selection, text, revert: include.length === 0 });
  if (include.length > 0) await context.server.run('revert', { ...selection, include });
}

export const comment: Command = async (context) => {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== 'file') throw new Error('Put the cursor on a line of a file, or select some.');
  const { start, end } = editor.selection;
  const last = end.character === 0 && end.line > start.line ? end.translate(-1) : end;
  await onLines(context, editor.document, new vscode.Range(start, last));
};

export const commentOnHunk: Command = async (context, arg) => {
  const { selection } = await stillThere(context, await sightingOf(context, arg));
  await context.server.run('comment', { ...selection, text: await ask(question) });
};

export const revertWithComment: Command = async (context, arg) => withRevert(context, await sightingOf(context, arg));

/** The buttons of a thread that the user has begun in the gutter. The draft then takes that thread's place. */
const fromGutter =
  (revert: boolean): Command =>
  async (context, arg) => {
    const { thread, text } = arg as vscode.CommentReply;
    const document = await vscode.workspace.openTextDocument(thread.uri);
    const range = thread.range ?? new vscode.Range(0, 0, 0, 0);
    if (revert) await withRevert(context, await sightingAt(context, document, range.start.line), text);
    else await onLines(context, document, range, text);
    thread.dispose();
  };

export const addComment = fromGutter(false);

export const addCommentAndRevert = fromGutter(true);

export const withdrawComment: Command = async (context, arg) => {
  const thread = arg as { comments?: DraftComment[] } | undefined;
  let draft = thread?.comments?.[0]?.draft;
  if (!draft) {
    const sessionId = await reviewed(context);
    const { comments } = await context.server.run('changes', { sessionId });
    if (comments.length === 0) throw new Error('There is no comment to withdraw.');
    const choices = comments.map(({ text, path, line, commentId }) => ({
      label: literal(text),
      description: literal(`${path}:${line}`),
      value: commentId,
    }));
    draft = { sessionId, commentId: await pick('Withdraw which comment?', choices) };
  }
  await context.server.run('withdrawComment', draft);
};

export const sendComments: Command = async (context, arg) => {
  const sessionId = await reviewed(context, arg);
  await saveBeforeTurn();
  await context.server.run('sendComments', { sessionId });
  await context.chats.show({ sessionId }, { preserveFocus: true });
};
