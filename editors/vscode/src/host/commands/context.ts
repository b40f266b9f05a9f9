import * as path from 'node:path';
import * as vscode from 'vscode';
import type { Session } from '../../protocol.ts';
import { age, describeStatus, facts, literal, titleOf, workerOf } from '../../shared/format.ts';
import type { Chats } from '../chat/chats.ts';
import type { MultiDiff } from '../review/multidiff.ts';
import type { Review } from '../review/review.ts';
import type { Services } from '../services.ts';
import type { SessionsTree } from '../tree.ts';

export interface Context extends Services {
  chats: Chats;
  tree: SessionsTree;
  review: Review;
  multiDiff: MultiDiff;
}

/** A command gets what VS Code passes it: nothing from the palette, a session from the tree, a URI from a menu. */
export type Command = (context: Context, ...args: unknown[]) => unknown;

/** Returns what the user chose, or ends the command quietly if they pressed Escape. */
export async function chosen<T>(question: Thenable<T | undefined>): Promise<T> {
  const answer = await question;
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}

export type Choice<T> = vscode.QuickPickItem & { value: T };

export async function pick<T>(placeHolder: string, choices: Choice<T>[] | Promise<Choice<T>[]>): Promise<T> {
  return (await chosen(vscode.window.showQuickPick(choices, { placeHolder, matchOnDescription: true }))).value;
}

export function ask(prompt: string, value = ''): Promise<string> {
  const validateInput = (text: string) => (text.trim() ? undefined : 'Type something, or press Escape.');
  return chosen(vscode.window.showInputBox({ prompt, value, validateInput }));
}

export function isSession(arg: unknown): arg is Session {
  return typeof arg === 'object' && arg !== null && 'lastSeq' in arg;
}

export function describeSession(session: Session): vscode.QuickPickItem {
  const { label, icon } = describeStatus(session);
  return {
    label: literal(titleOf(session)),
    iconPath: new vscode.ThemeIcon(icon),
    description: facts(label, workerOf(session), path.basename(session.cwd), age(session.updatedAt)),
  };
}

export async function pickSession({ sessions }: Context): Promise<Session> {
  const listed = (await sessions.list(false)).sessions;
  if (listed.length === 0) throw new Error('This workspace has no session yet. Send a prompt to start one.');
  return pick(
    'Which session?',
    listed.map((session) => ({ ...describeSession(session), value: session })),
  );
}

/** The session that a command is about: its argument, the active chat's, or one that the user picks. */
export async function sessionOf(context: Context, arg: unknown): Promise<Session> {
  return isSession(arg) ? arg : (context.chats.active?.session ?? pickSession(context));
}
