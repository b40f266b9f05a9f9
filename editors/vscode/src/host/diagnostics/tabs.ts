import * as vscode from 'vscode';
import type { Sessions } from '../sessions.ts';
import { columnForFiles, folders, relativeTo } from '../workspace.ts';

/** More would bury the user's own tabs. The gate calls the rest unknown. */
const mostTabs = 20;

const allTabs = () => vscode.window.tabGroups.all.flatMap((group) => group.tabs);

const pathOf = ({ input }: vscode.Tab) =>
  input instanceof vscode.TabInputText && input.uri.scheme === 'file' ? input.uri.fsPath : undefined;

export const tabbed = () => new Set(allTabs().map(pathOf));

/** Tabs that are opened in the background for a check, since most language servers look only at files that have one. */
export class CheckTabs {
  private readonly opened = new Set<string>();

  constructor(private readonly sessions: Sessions) {}

  async open(paths: string[]): Promise<void> {
    // Every editor is asked, also about other projects.
    const ours = [...folders(), ...this.sessions.running.map(({ cwd }) => cwd)];
    const shown = tabbed();
    const options = { viewColumn: columnForFiles(), background: true, preserveFocus: true, preview: false };
    for (const path of paths.filter((file) => ours.some((folder) => relativeTo(folder, file) !== file))) {
      if (!shown.has(path) && this.opened.size >= mostTabs) continue;
      const document = await vscode.workspace.openTextDocument(path).then(undefined, () => undefined);
      if (!document || shown.has(path)) continue;
      this.opened.add(path);
      await vscode.commands.executeCommand('vscode.open', document.uri, options);
    }
  }

  /** Once no turn runs, closes those that the user is neither reading nor editing. */
  async close(): Promise<void> {
    if (this.sessions.running.length > 0) return;
    const idle = allTabs().filter((tab) => this.opened.has(pathOf(tab) ?? '') && !tab.isActive && !tab.isDirty);
    this.opened.clear();
    if (idle.length > 0) await vscode.window.tabGroups.close(idle, true);
  }
}
