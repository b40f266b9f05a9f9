// Notifications. VS Code makes a link of [text](command:…) in one, and ours quote agents.

import * as vscode from 'vscode';
import { messageOf, sentence } from '../shared/format.ts';
import { faultIn } from './parts.ts';
import { folderFor, openFile } from './workspace.ts';

const inert = (text: string) => text.replaceAll('](', '] (');

export function inform<Choice extends string>(text: string, ...choices: Choice[]): Thenable<Choice | undefined> {
  return vscode.window.showInformationMessage(inert(text), ...choices);
}

export function warn<Choice extends string>(text: string, ...choices: Choice[]): Thenable<Choice | undefined> {
  return vscode.window.showWarningMessage(inert(text), ...choices);
}

/** An error that names a line of a file comes with a button that opens it. */
export function complain(error: unknown): void {
  const message = messageOf(error);
  const fault = faultIn(message);
  void vscode.window
    .showErrorMessage(inert(sentence(message)), ...(fault ? ['Open File'] : []))
    .then((open) => (open && fault ? openFile(folderFor(), fault).catch(complain) : undefined));
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  const options = { modal: true, detail: inert(detail) };
  return (await vscode.window.showInformationMessage(inert(question), options, action)) === action;
}
