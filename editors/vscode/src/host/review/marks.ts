import * as vscode from 'vscode';
import { lensesOf, linesOf, pendingIn } from './hunks.ts';
import type { Review } from './review.ts';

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
  const redrawn = new vscode.EventEmitter<void>();

  function draw(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { uri, isDirty, lineCount } = editor.document;
      const file = review.fileAt(uri);
      // A side of a diff has no column, and has colours of its own.
      const hunks = file && !isDirty && editor.viewColumn ? pendingIn(file) : [];
      const ranges = (insertions: boolean) =>
        hunks
          .filter((hunk) => hunk.inserted > 0 === insertions)
          .map((hunk) => linesOf(hunk, lineCount))
          .map(([first, last]) => new vscode.Range(first, 0, last, 0));
      editor.setDecorations(inserted, ranges(true));
      editor.setDecorations(removed, ranges(false));
    }
    redrawn.fire();
  }

  function provideCodeLenses({ uri, lineCount, isDirty }: vscode.TextDocument): vscode.CodeLens[] {
    const file = review.fileAt(uri);
    return (file ? lensesOf(file, lineCount, isDirty) : []).map(
      ({ line, title, tooltip, verb, selection }) =>
        new vscode.CodeLens(new vscode.Range(line, 0, line, 0), {
          title,
          tooltip,
          command: verb ? `threadls.ui.${verb}Hunk` : '',
          arguments: [{ sessionId: review.sessionId, ...selection }],
        }),
    );
  }

  return vscode.Disposable.from(
    inserted,
    removed,
    vscode.languages.registerCodeLensProvider(
      { scheme: 'file' },
      { provideCodeLenses, onDidChangeCodeLenses: redrawn.event },
    ),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (review.fileAt(document.uri)) draw();
    }),
    review.onDidChange(() => {
      const pending = [...review.files].filter(([, file]) => pendingIn(file).length > 0).map(([path]) => path);
      void vscode.commands.executeCommand('setContext', 'threadls.pendingFiles', pending);
      draw();
    }),
  );
}
