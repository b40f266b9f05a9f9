import * as vscode from 'vscode';

export const scheme = 'threadls';

/** Read-only texts for the editor, kept for as long as they are open. */
export class Documents implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(scheme, this),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => {
        // A change of language closes a document too, and opens it again.
        setTimeout(() => {
          const open = vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri.toString());
          if (!open) this.texts.delete(uri.toString());
        });
      }),
    );
  }

  /** The path gives the language. The same labels must always come with the same text. */
  add(path: string, labels: Record<string, string>, text: string): vscode.Uri {
    const uri = vscode.Uri.file(path).with({ scheme, query: new URLSearchParams(labels).toString() });
    this.texts.set(uri.toString(), text);
    return uri;
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return (
      this.texts.get(uri.toString()) ?? 'This is from before the window was reloaded. Open it again from the chat.'
    );
  }
}
