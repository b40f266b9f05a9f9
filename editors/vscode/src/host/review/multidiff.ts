import * as vscode from 'vscode';
import type { ChangedFile, ChangesArgs, Session } from '../../protocol.ts';
import { sentence, titleOf } from '../../shared/format.ts';
import { inform, warn } from '../notify.ts';
import type { Services } from '../services.ts';
import { columnForFiles } from '../workspace.ts';
import { uriOf } from './review.ts';

const scheme = 'threadls-original';

/** Shows what a session or a turn changed in the multi-file diff. The right sides are the files themselves. */
export class MultiDiff implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  /** By the title of the tab, which is all that VS Code tells of it. */
  private readonly scopes = new Map<string, ChangesArgs>();

  constructor(private readonly services: Services) {}

  register(): vscode.Disposable {
    const tellMenus = () => vscode.commands.executeCommand('setContext', 'threadls.inReview', !!this.active);
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(scheme, this),
      vscode.window.tabGroups.onDidChangeTabs(tellMenus),
      vscode.window.tabGroups.onDidChangeTabGroups(tellMenus),
      // A left side has the user's own edits too.
      vscode.workspace.onDidSaveTextDocument(({ uri }) => this.reload((left) => left.path === uri.path)),
      this.services.sessions.onDidChange(({ session, before }) => {
        if (session.reviewSeq !== before?.reviewSeq) this.reload((left) => left.query.includes(session.id));
      }),
    );
  }

  /** What the active tab shows, if that is one of these diffs. */
  get active(): ChangesArgs | undefined {
    const label = vscode.window.tabGroups.activeTabGroup.activeTab?.label;
    return [...this.scopes].find(([title]) => label?.startsWith(title))?.[1];
  }

  async open(session: Session, turnId?: string): Promise<void> {
    const scope = { sessionId: session.id, turnId };
    const changes = await this.services.server.run('changes', scope);
    const files = changes.files.filter(({ hunks }) => hunks.some(({ state }) => state !== 'reverted'));
    const named = (what: string, some: ChangedFile[]) =>
      some.length > 0 ? [`${what}: ${some.map(({ path }) => path).join(', ')}.`] : [];
    const warnings = [
      ...changes.warnings.map(sentence),
      ...named(
        'May have changes of your own',
        files.filter((file) => file.userSaved),
      ),
      ...named(
        'Binary, and not shown',
        files.filter((file) => file.binary),
      ),
    ];
    if (warnings.length > 0) void warn(warnings.join(' '));
    if (files.length === 0) void inform('There are no changes to review.');

    const rows = files
      .filter((file) => !file.binary)
      .map(({ path, oldPath = path, status }) => {
        const uri = uriOf(changes, path);
        const left = uriOf(changes, oldPath).with({ scheme, query: JSON.stringify({ ...scope, path }) });
        return [uri, status === 'added' ? undefined : left, status === 'deleted' ? undefined : uri];
      });
    if (rows.length === 0) return;
    const title = `Changes: ${titleOf(session).slice(0, 30)} [${turnId ? 'turn ' : ''}${(turnId ?? session.id).slice(-6)}]`;
    this.scopes.set(title, scope);
    // The command takes no column, and would cover a chat in a tab.
    if (columnForFiles() !== vscode.window.tabGroups.activeTabGroup.viewColumn) {
      const alone = vscode.window.tabGroups.all.length === 1;
      await vscode.commands.executeCommand(`workbench.action.${alone ? 'newGroupRight' : 'focusNextGroup'}`);
    }
    await vscode.commands.executeCommand('vscode.changes', title, rows);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const { text, data } = await this.services.server.run('original', JSON.parse(uri.query) as { path: string });
    return data ? Buffer.from(data, 'base64').toString() : text.replace(/^\uFEFF/, '');
  }

  private reload(concerns: (left: vscode.Uri) => boolean): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === scheme && concerns(uri)) this.changed.fire(uri);
    }
  }
}
