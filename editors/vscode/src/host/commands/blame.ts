// Commands that lead from a line to the turn that wrote it.

import * as vscode from 'vscode';
import { inform } from '../notify.ts';
import { authorOf, gistOf } from '../review/blame.ts';
import type { Command } from './context.ts';
import { checkText } from './sightings.ts';

/** Follows the link in a hover. */
export const openTurn: Command = ({ chats }, turn) => chats.show(turn as { sessionId: string; atSeq: number });

export const blame: Command = async ({ server, chats }) => {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== 'file') throw new Error('Put the cursor on a line of a file.');
  const { document, selection } = editor;
  const text = { document, version: document.version };
  const blamed = (await server.run('blame', { path: document.uri.fsPath })).lines[selection.active.line];
  await checkText(text);
  if (!blamed?.sessionId) return void inform('No agent is known to have written this line.');
  const { sessionId, seq: atSeq } = blamed;
  void inform(`Written by ${authorOf(blamed)}: “${gistOf(blamed)}”`);
  await chats.show({ sessionId, atSeq });
};
