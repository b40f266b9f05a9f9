import * as vscode from 'vscode';
import type { ChangesArgs } from '../../protocol.ts';
import { codeOf, type Server } from '../server.ts';

export const scheme = 'threadls-original';

/** A side of the Changes tab that is no file. All of it is in its URI, so that it outlasts a reload. */
export interface Side extends ChangesArgs {
  /** The changed file. With no other field, the side is that file's original. */
  path: string;
  /** It is the right side, and gets the lenses. */
  after?: boolean;
  /** Its text, for a change that has no lines. */
  words?: string;
  hunkId?: string;
}

export const uriOfSide = (file: vscode.Uri, side: Side) => file.with({ scheme, query: JSON.stringify(side) });

export const sideOf = (uri: vscode.Uri) => (uri.scheme === scheme ? (JSON.parse(uri.query) as Side) : undefined);

function readOnly(): never {
  throw vscode.FileSystemError.NoPermissions();
}

/**
 * Serves the sides as a file system. VS Code waits for one of those when it restores a tab,
 * whereas it drops each row whose content provider is not registered yet.
 */
export class Sides implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  private mtime = Date.now();

  constructor(private readonly server: Server) {}

  /** Has some of the open sides read again. */
  reload(concerns: (side: Side, uri: vscode.Uri) => boolean): void {
    const uris = vscode.workspace.textDocuments.flatMap(({ uri }) => {
      const side = sideOf(uri);
      return side && side.words === undefined && concerns(side, uri) ? [uri] : [];
    });
    if (uris.length === 0) return;
    this.mtime++;
    this.changed.fire(uris.map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
  }

  stat(): vscode.FileStat {
    return { type: vscode.FileType.File, ctime: 0, mtime: this.mtime, size: 0 };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { sessionId, turnId, path, after, words } = JSON.parse(uri.query) as Side;
    if (words !== undefined) return Buffer.from(words);
    const present = () => vscode.workspace.fs.readFile(vscode.Uri.file(uri.fsPath)).then(undefined, () => Buffer.of());
    if (after) return present(); // A deleted file, which a revert brings back.
    try {
      const { text, data } = await this.server.run('original', { sessionId, turnId, path });
      return data ? Buffer.from(data, 'base64') : Buffer.from(text);
    } catch (error) {
      if (codeOf(error) === 'NOT_FOUND') return present(); // It is no longer among the changes.
      throw error;
    }
  }

  watch = () => vscode.Disposable.from();
  readDirectory = () => [];
  createDirectory = readOnly;
  writeFile = readOnly;
  delete = readOnly;
  rename = readOnly;
}
