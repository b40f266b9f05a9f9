// Notifications. VS Code makes a link of [text](command:…) in one, and ours quote agents.

import * as vscode from 'vscode';
import { messageOf, sentence } from '../shared/format.ts';

const inert = (text: string) => text.replaceAll('](', '] (');

export function inform<Choice extends string>(text: string, ...choices: Choice[]): Thenable<Choice | undefined> {
  return vscode.window.showInformationMessage(inert(text), ...choices);
}

export function warn<Choice extends string>(text: string, ...choices: Choice[]): Thenable<Choice | undefined> {
  return vscode.window.showWarningMessage(inert(text), ...choices);
}

export function complain(error: unknown): void {
  void vscode.window.showErrorMessage(inert(sentence(messageOf(error))));
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  const options = { modal: true, detail: inert(detail) };
  return (await vscode.window.showInformationMessage(inert(question), options, action)) === action;
}
