import * as path from 'node:path';
import * as vscode from 'vscode';
import type { ChangedFile, Changes, ChangesArgs, CommentAdded } from '../../protocol.ts';
import { messageOf } from '../../shared/format.ts';
import type { Chats } from '../chat/chats.ts';
import type { Services } from '../services.ts';

/** The changes of one session: the active chat's, or the one whose diff was opened since. */
export class Review {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  /** It names a turn while that turn's diff is the active tab. */
  scope: ChangesArgs = {};
  /** By `fsPath`. */
  files = new Map<string, ChangedFile>();
  drafts: (CommentAdded & { uri: vscode.Uri })[] = [];
  /** The version of each document whose lines the server counted. */
  private versions = new Map<vscode.TextDocument, number>();
  private asking: Promise<void> | undefined;
  private outdated = false;

  constructor(private readonly services: Services) {}

  watch(chats: Chats): vscode.Disposable {
    let shown: string | undefined;
    // No event of the session tells of a save, or of a file that another program has rewritten.
    const catchUp = (document: vscode.TextDocument) => {
      if (!document.isDirty && this.concerns(document.uri)) void this.refresh();
    };
    return vscode.Disposable.from(
      chats.onDidChange(() => {
        const active = chats.active?.session?.id;
        if (active === shown) return;
        shown = active;
        if (active !== this.scope.sessionId) this.follow({ sessionId: active });
      }),
      this.services.sessions.onDidChange(({ session, before }) => {
        if (session.id !== this.scope.sessionId) return;
        if (session.status === 'deleted') this.follow({});
        else if (session.reviewSeq !== before?.reviewSeq || session.cwd !== before?.cwd) void this.refresh();
      }),
      vscode.workspace.onDidOpenTextDocument(catchUp),
      vscode.workspace.onDidChangeTextDocument(({ document }) => catchUp(document)),
    );
  }

  follow({ sessionId, turnId }: ChangesArgs): void {
    if (sessionId === this.scope.sessionId && turnId === this.scope.turnId) return;
    if (sessionId !== this.scope.sessionId) this.drafts = [];
    this.scope = { sessionId, turnId };
    this.files = new Map();
    this.changed.fire();
    void this.refresh();
  }

  fileAt(uri: vscode.Uri): ChangedFile | undefined {
    return uri.scheme === 'file' ? this.files.get(uri.fsPath) : undefined;
  }

  /** A document's changes, unless their lines were counted in another text than it has. */
  fileIn(document: vscode.TextDocument): ChangedFile | undefined {
    return this.versions.get(document) === document.version ? this.fileAt(document.uri) : undefined;
  }

  /** Resolves once no answer is awaited. */
  async settled(): Promise<void> {
    await this.asking;
  }

  /** Asks again. Each request costs a snapshot, so there is only one at a time. */
  refresh(): Promise<void> {
    this.outdated = true;
    return (this.asking ??= this.askUntilCurrent());
  }

  private concerns(uri: vscode.Uri): boolean {
    return !!this.fileAt(uri) || this.drafts.some((draft) => draft.uri.toString() === uri.toString());
  }

  private async askUntilCurrent(): Promise<void> {
    while (this.outdated) {
      this.outdated = false;
      const { scope } = this;
      const before = vscode.workspace.textDocuments.map((document) => [document, document.version] as const);
      const changes = await this.ask(scope);
      const files = new Map(changes?.files.map((file) => [uriOf(changes, file.path).fsPath, file]));
      const changed = before.filter(([{ uri }]) => uri.scheme === 'file' && files.has(uri.fsPath));
      const current = await Promise.all(changed.map(([document]) => isAsOnDisk(document)));
      if (scope !== this.scope) continue;
      this.files = files;
      this.versions = new Map(changed.filter((_, i) => current[i]));
      this.drafts = changes?.comments.map((draft) => ({ ...draft, uri: uriOf(changes, draft.path) })) ?? [];
      // One may have been opened or reloaded before it was known to have changes.
      const asked = new Map(before);
      const missed = (one: vscode.TextDocument) =>
        !one.isDirty && this.fileAt(one.uri) && asked.get(one) !== one.version;
      if (vscode.workspace.textDocuments.some(missed)) this.outdated = true;
      this.changed.fire();
    }
    this.asking = undefined;
  }

  private async ask(scope: ChangesArgs): Promise<Changes | undefined> {
    const { server, sessions } = this.services;
    try {
      return sessions.get(scope.sessionId)?.reviewSeq ? await server.run('changes', scope) : undefined;
    } catch (error) {
      server.log.warn(`No changes to mark: ${messageOf(error)}`); // The user has not asked for them.
      return undefined;
    }
  }
}

/** VS Code reloads a file only some time after another program has written it. */
export async function isAsOnDisk(document: vscode.TextDocument): Promise<boolean> {
  const { uri, encoding } = document;
  const plain = (text: string) => text.replace(/\r\n?/g, '\n');
  try {
    const saved = await vscode.workspace.decode(await vscode.workspace.fs.readFile(uri), { encoding });
    return plain(saved) === plain(document.getText());
  } catch {
    return false;
  }
}

export const uriOf = ({ cwd }: Changes, file: string) => vscode.Uri.file(path.join(cwd, file));
