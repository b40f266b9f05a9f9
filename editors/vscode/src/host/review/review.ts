import * as path from 'node:path';
import * as vscode from 'vscode';
import type { ChangedFile, Changes } from '../../protocol.ts';
import { messageOf } from '../../shared/format.ts';
import type { Chats } from '../chat/chats.ts';
import type { Services } from '../services.ts';

/** The changes of one session: the active chat's, or the one whose diff was opened since. */
export class Review {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;

  sessionId: string | undefined;
  /** By `fsPath`. */
  files = new Map<string, ChangedFile>();
  private requests = 0;

  constructor(private readonly services: Services) {}

  watch(chats: Chats): vscode.Disposable {
    let shown: string | undefined;
    return vscode.Disposable.from(
      chats.onDidChange(() => {
        const active = chats.active?.session?.id;
        if (active !== shown) this.follow((shown = active));
      }),
      this.services.sessions.onDidChange(({ session, before }) => {
        if (session.id !== this.sessionId) return;
        if (session.status === 'deleted') this.follow(undefined);
        else if (session.reviewSeq !== before?.reviewSeq || session.cwd !== before?.cwd) void this.refresh();
      }),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => {
        if (this.fileAt(uri)) void this.refresh();
      }),
    );
  }

  follow(sessionId: string | undefined): void {
    if (sessionId === this.sessionId) return;
    this.sessionId = sessionId;
    this.take(undefined);
    void this.refresh();
  }

  fileAt(uri: vscode.Uri): ChangedFile | undefined {
    return uri.scheme === 'file' ? this.files.get(uri.fsPath) : undefined;
  }

  private async refresh(): Promise<void> {
    const { server, sessions } = this.services;
    const { sessionId } = this;
    const mine = ++this.requests;
    let changes: Changes | undefined;
    try {
      if (sessions.get(sessionId)?.reviewSeq) changes = await server.run('changes', { sessionId });
    } catch (error) {
      server.log.warn(`No changes to mark: ${messageOf(error)}`); // The user has not asked for them.
    }
    if (mine === this.requests) this.take(changes);
  }

  private take(changes: Changes | undefined): void {
    this.files = new Map(changes?.files.map((file) => [uriOf(changes, file.path).fsPath, file]));
    this.changed.fire();
  }
}

export const uriOf = ({ cwd }: Changes, file: string) => vscode.Uri.file(path.join(cwd, file));
