// Ties an action to the text that the user saw, so that it never falls on other text.

import * as vscode from 'vscode';
import type { Hunk, KeepArgs } from '../../protocol.ts';
import { hunkAt, linesOf } from '../review/hunks.ts';
import type { Sighting } from '../review/marks.ts';
import { isAsOnDisk } from '../review/review.ts';
import type { Context } from './context.ts';

const stale = 'The file has just changed, so nothing was done. Look again.';

/** Fails if a document, or the file behind it, no longer has a text. */
export async function checkText({ document, version }: NonNullable<Sighting['text']>): Promise<void> {
  const current = document.isDirty || (await isAsOnDisk(document));
  if (!current || document.version !== version) throw new Error(stale);
}

/** The hunk on a line of the text that a document has now. */
export async function sightingAt({ review }: Context, document: vscode.TextDocument, line: number): Promise<Sighting> {
  if (document.isDirty) throw new Error('Save the file first.');
  const text = { document, version: document.version };
  if (!review.fileIn(document)) await review.refresh();
  await checkText(text);
  const file = review.fileIn(document);
  if (!file) throw new Error('The session has not changed this file.');
  const hunk = hunkAt(file, line, document.lineCount);
  if (!hunk) throw new Error('There is no change to review on this line.');
  return { scope: review.scope, hunkId: hunk.id, text };
}

/** A code lens names its hunk. From the palette, it is the one at the cursor. */
export async function sightingOf(context: Context, arg: unknown): Promise<Sighting> {
  if (typeof arg === 'object' && arg !== null && 'hunkId' in arg) return arg as Sighting;
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error('Open a file that the session has changed. Review Changes lists them.');
  return sightingAt(context, editor.document, editor.selection.active.line);
}

/** Asks the server again, and fails unless the hunk is still what the user saw. */
export async function stillThere(
  { review }: Context,
  { scope, hunkId, text, lensLine }: Sighting,
): Promise<{ hunk: Hunk; selection: KeepArgs }> {
  await review.refresh();
  const hunk = [...review.files.values()].flatMap(({ hunks }) => hunks).find(({ id }) => id === hunkId);
  if (!hunk || hunk.state === 'reverted') throw new Error(stale);
  if (text) {
    // VS Code renews lenses some time after a change. One still holds if its hunk has not moved.
    const { document } = text;
    const holds = review.fileIn(document) && linesOf(hunk, document.lineCount)[0] === lensLine;
    await checkText(holds ? { document, version: document.version } : text);
  }
  return { hunk, selection: { ...scope, hunkId } };
}
