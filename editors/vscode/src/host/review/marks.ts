import * as vscode from 'vscode';
import type { ChangesArgs, Hunk } from '../../protocol.ts';
import { type Lens, lensesAbove, lensesOf, linesOf, openIn } from './hunks.ts';
import type { Review } from './review.ts';
import { scheme, sideOf } from './sides.ts';

/** A hunk as the user saw it. */
export interface Sighting {
  scope: ChangesArgs;
  hunkId: string;
  /** The text that it was shown in. A side of the Changes tab has none. */
  text?: { document: vscode.TextDocument; version: number };
  /** Where its lens stands, from 0. */
  lensLine?: number;
}

const colour = (id: string) => new vscode.ThemeColor(id);

/** Marks the hunks that are not reviewed yet in the editors, with Keep and Revert above each. */
export function markHunks(review: Review): vscode.Disposable {
  const common = { isWholeLine: true, overviewRulerLane: vscode.OverviewRulerLane.Left };
  const inserted = vscode.window.createTextEditorDecorationType({
    ...common,
    backgroundColor: colour('diffEditor.insertedLineBackground'),
    overviewRulerColor: colour('editorOverviewRuler.addedForeground'),
  });
  const removed = vscode.window.createTextEditorDecorationType({
    ...common,
    borderWidth: '2px 0 0',
    borderStyle: 'solid',
    borderColor: colour('editorGutter.deletedBackground'),
    overviewRulerColor: colour('editorOverviewRuler.deletedForeground'),
  });
  const others = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderWidth: '0 0 0 2px',
    borderStyle: 'dotted',
    borderColor: colour('descriptionForeground'),
  });
  const typeOf = (hunk: Hunk) => (hunk.state === 'other' ? others : hunk.inserted > 0 ? inserted : removed);
  const redrawn = new vscode.EventEmitter<void>();

  function draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { isDirty, lineCount } = editor.document;
      const file = review.fileIn(editor.document);
      // A side of a diff has no column, and has colours of its own.
      const open = file && !isDirty && editor.viewColumn ? openIn(file) : [];
      const hunks = open.filter((hunk) => hunk.state !== 'conflict' && hunk.inserted + hunk.removed > 0);
      for (const type of [inserted, removed, others]) {
        const lines = hunks.filter((hunk) => typeOf(hunk) === type).map((hunk) => linesOf(hunk, lineCount));
        editor.setDecorations(
          type,
          lines.map(([first, last]) => new vscode.Range(first, 0, last, 0)),
        );
      }
    }
    redrawn.fire();
  }

  function lensesIn(document: vscode.TextDocument): Lens[] {
    const { uri, lineCount, isDirty } = document;
    const side = sideOf(uri);
    if (!side) {
      const file = isDirty ? review.fileAt(uri) : review.fileIn(document);
      return file ? lensesOf(file, lineCount, isDirty) : [];
    }
    const shown = side.after && side.sessionId === review.scope.sessionId;
    const file = shown ? [...review.files.values()].find(({ path }) => path === side.path) : undefined;
    if (!file) return [];
    const hunks = openIn(file).filter(({ id }) => (side.hunkId ? id === side.hunkId : file.status === 'deleted'));
    return hunks.flatMap((hunk) => lensesAbove(file, hunk, 0));
  }

  async function provideCodeLenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    if (review.fileAt(document.uri)) await review.settled(); // Meanwhile the old ones stay, so the text does not jump.
    const text = document.uri.scheme === 'file' ? { document, version: document.version } : undefined;
    return lensesIn(document).map(
      ({ line, title, tooltip, command, hunkId = '' }) =>
        new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
          title,
          tooltip,
          command: command ? `threadls.ui.${command}` : '',
          arguments: [{ scope: review.scope, hunkId, text, lensLine: line } satisfies Sighting],
        }),
    );
  }

  return vscode.Disposable.from(
    inserted,
    removed,
    others,
    vscode.languages.registerCodeLensProvider([{ scheme: 'file' }, { scheme }], {
      provideCodeLenses,
      onDidChangeCodeLenses: redrawn.event,
    }),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (review.fileAt(document.uri)) draw();
    }),
    review.onDidChange(() => {
      const pending = [...review.files].filter(([, file]) => openIn(file).length > 0).map(([path]) => path);
      void vscode.commands.executeCommand('setContext', 'threadls.pendingFiles', pending);
      draw();
    }),
  );
}
