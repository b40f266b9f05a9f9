import { setTimeout } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { BlamedLine } from '../../protocol.ts';
import { age, clip, facts, inertMarkdown } from '../../shared/format.ts';
import type { Services } from '../services.ts';
import { setting } from '../settings.ts';

/** Less than VS Code waits before it shows “Loading…”. A later answer is there for the next hover. */
const patienceMs = 500;

export const authorOf = ({ agent, turn, at }: BlamedLine) => facts(agent, `turn ${turn}`, at && age(at));

export const gistOf = ({ prompt = '' }: BlamedLine) => clip(prompt.trim().replace(/\s+/g, ' '), 100);

/** Says in the hover of a line that an agent wrote which turn that was. The server is asked once for each text. */
export function hoverBlame({ server, sessions }: Services): vscode.Disposable {
  let known = new WeakMap<vscode.TextDocument, { version: number; lines: Promise<BlamedLine[]> }>();

  function blameOf(document: vscode.TextDocument): Promise<BlamedLine[]> {
    const { uri, version } = document;
    let blame = known.get(document);
    if (blame?.version !== version) {
      const lines = server.run('blame', { path: uri.fsPath }).then(
        (result) => result.lines,
        () => [], // The command says what is wrong.
      );
      known.set(document, (blame = { version, lines }));
    }
    return blame.lines;
  }

  async function provideHover(document: vscode.TextDocument, { line }: vscode.Position) {
    if (document.uri.scheme !== 'file' || !setting('blameOnHover')) return undefined;
    const blamed = (await Promise.race([blameOf(document), setTimeout(patienceMs, undefined)]))?.[line];
    if (!blamed?.sessionId) return undefined;
    const command = 'threadls.ui.openTurn';
    const args = encodeURIComponent(JSON.stringify([{ sessionId: blamed.sessionId, atSeq: blamed.seq }]));
    const link = `[Open chat](command:${command}?${args.replace(/[()]/g, (sign) => (sign === '(' ? '%28' : '%29'))} "Open the chat at this turn")`;
    const words = new vscode.MarkdownString(
      `${inertMarkdown(`Written by ${authorOf(blamed)}`)} · ${link}  \n${inertMarkdown(`“${gistOf(blamed)}”`)}`,
    );
    words.isTrusted = { enabledCommands: [command] };
    return new vscode.Hover(words);
  }

  return vscode.Disposable.from(
    // The vaguest selector, which puts this below what the language's own server says.
    vscode.languages.registerHoverProvider('*', { provideHover }),
    sessions.onDidChange(({ session, before }) => {
      if (session.reviewSeq !== before?.reviewSeq || session.status === 'deleted') known = new WeakMap();
    }),
  );
}
