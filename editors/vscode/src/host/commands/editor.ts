// Commands that bring the user's code into a chat.

import * as path from 'node:path';
import * as vscode from 'vscode';
import type { Compose } from '../../protocol.ts';
import { escapeMentions, mapMentions, mention } from '../../shared/mention.ts';
import type { Chat } from '../chat/chat.ts';
import { folderFor, folders, relativeTo } from '../workspace.ts';
import { ask, type Command, type Context, pick } from './context.ts';

/** How many lines before and after a problem are attached. */
const around = 30;

function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== 'file') throw new Error('Open a file first. A new one must be saved once.');
  return editor;
}

/** The active chat. One that is still blank moves to the file's folder. */
async function chatFor({ chats }: Context, uri: vscode.Uri | undefined): Promise<Chat> {
  const chat = await chats.current();
  if (!chat.session) chat.prepare({ ...chat.settings, cwd: folderFor(uri) });
  return chat;
}

const nameIn = (chat: Chat, uri: vscode.Uri) => relativeTo(chat.settings.cwd, uri.fsPath);

/** Names each selection, or the whole file if there is none. */
function mentionSelections(chat: Chat, { document, selections }: vscode.TextEditor): string {
  const name = nameIn(chat, document.uri);
  const ranges = selections.filter((selection) => !selection.isEmpty);
  // A selection of whole lines ends at the start of the next.
  const each = ranges.map(({ start, end }) => mention(name, start.line + 1, end.line + Math.min(1, end.character)));
  return each.length > 0 ? each.join(' ') : mention(name);
}

async function submit(chat: Chat, text: string): Promise<void> {
  chat.focus();
  await chat.send({ text, images: [] });
}

const addSelection: Command = async (context) => {
  const editor = activeEditor();
  const chat = await chatFor(context, editor.document.uri);
  chat.compose(`${mentionSelections(chat, editor)} `);
};

/** The Explorer passes the file that was clicked, and then all that are selected. */
const addFile: Command = async (context, clicked, selected) => {
  const given = [Array.isArray(selected) ? selected : clicked].flat().filter((arg) => arg instanceof vscode.Uri);
  const uris = given.length > 0 ? given : [activeEditor().document.uri];
  const chat = await chatFor(context, uris[0]);
  chat.compose(uris.map((uri) => `${mention(nameIn(chat, uri))} `).join(''));
};

const askAbout: Command = async (context) => {
  const editor = activeEditor();
  const question = await ask(`A question about ${editor.selection.isEmpty ? 'this file' : 'the selection'}`);
  const chat = await chatFor(context, editor.document.uri);
  await submit(chat, `About ${mentionSelections(chat, editor)}: ${question}`);
};

const fixProblem: Command = async (context) => {
  const { document, selection } = activeEditor();
  const all = vscode.languages.getDiagnostics(document.uri).sort((a, b) => a.severity - b.severity);
  if (all.length === 0) throw new Error('No problem has been reported in this file.');
  const here = all.filter(
    ({ range }) => range.start.line <= selection.end.line && selection.start.line <= range.end.line,
  );
  const choices = (here.length > 0 ? here : all).map((problem) => ({
    label: problem.message,
    description: `line ${problem.range.start.line + 1}`,
    value: problem,
  }));
  const problem = (here.length === 1 ? here[0] : undefined) ?? (await pick('Which problem?', choices));

  const chat = await chatFor(context, document.uri);
  const line = problem.range.start.line + 1;
  const place = mention(
    nameIn(chat, document.uri),
    Math.max(1, line - around),
    Math.min(document.lineCount, line + around),
  );
  await submit(chat, `Fix this problem on line ${line} of ${place}\n\n${escapeMentions(problem.message)}`);
};

export const commands = { addSelection, addFile, askAbout, fixProblem };

/** Ends one of the server's code actions. Its paths start at the first folder, where the session may not. */
export async function composeFromServer(context: Context, { text, send }: Compose): Promise<void> {
  const chat = await chatFor(context, vscode.window.activeTextEditor?.document.uri);
  const words = mapMentions(text, (name) =>
    relativeTo(chat.settings.cwd, path.resolve(folders()[0] ?? folderFor(), name)),
  );
  if (send) await submit(chat, words);
  else chat.compose(words);
}
