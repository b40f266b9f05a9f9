import * as vscode from 'vscode';
import type { Diagnostics } from '../../protocol.ts';
import { messageOf } from '../../shared/format.ts';
import type { Services } from '../services.ts';
import { digestOf, Findings } from './findings.ts';
import { CheckTabs, tabbed } from './tabs.ts';

const batchMs = 100;

const errorsIn = ({ uri }: vscode.TextDocument) =>
  vscode.languages.getDiagnostics(uri).filter(({ severity }) => severity === vscode.DiagnosticSeverity.Error);

/** Reports the language servers' errors, for the gate `diagnostics`. */
export function reportDiagnostics({ server, sessions }: Services): vscode.Disposable {
  const findings = new WeakMap<vscode.TextDocument, Findings>();
  const due = new Set<vscode.TextDocument>();
  const tabs = new CheckTabs(sessions);
  let timer: NodeJS.Timeout | undefined;

  const log = (error: unknown) => server.log.warn(`Diagnostics: ${messageOf(error)}`);
  const send = (files: Diagnostics[]) => void server.run('diagnostics', { files }).catch(log);

  function findingsOf(document: vscode.TextDocument): Findings {
    const known = findings.get(document) ?? new Findings();
    findings.set(document, known);
    return known;
  }

  function flush(): void {
    // Servers withdraw the errors of a file whose tab is closed, which does not make it clean.
    const shown = tabbed();
    const files = [...due].flatMap((document) => {
      const [path, errors] = [document.uri.fsPath, errorsIn(document)];
      if (document.isClosed || !shown.has(path) || !findingsOf(document).areCurrent(errors)) return [];
      const lines = errors.map(({ range, message }) => ({ line: range.start.line + 1, message }));
      return { path, digest: digestOf(document.getText()), errors: lines };
    });
    due.clear();
    timer = undefined;
    if (files.length > 0) send(files);
  }

  function schedule(paths: string[]): vscode.TextDocument[] {
    const wanted = new Set(paths);
    const open = vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === 'file' && wanted.has(uri.fsPath));
    for (const document of open) due.add(document);
    timer ??= setTimeout(flush, batchMs);
    return open;
  }

  send([]);
  return vscode.Disposable.from(
    new vscode.Disposable(() => clearTimeout(timer)),
    server.onDidRestart(() => send([])),
    sessions.onDidChange(({ session, before }) => {
      // The daemon may have restarted behind the server, and would not know that this editor reports.
      if (session.turnId && session.turnId !== before?.turnId) send([]);
      if (before?.turnId && !session.turnId) tabs.close().catch(log);
    }),
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0) findingsOf(document).edited(errorsIn(document), performance.now());
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      const shown = tabbed();
      for (const document of schedule(uris.filter(({ scheme }) => scheme === 'file').map((uri) => uri.fsPath))) {
        if (shown.has(document.uri.fsPath)) findingsOf(document).published(performance.now());
        else findingsOf(document).edited([], performance.now());
      }
    }),
    server.on('threadls/checkFiles', ({ paths }) => {
      schedule(paths);
      tabs.open(paths).catch(log);
    }),
  );
}
