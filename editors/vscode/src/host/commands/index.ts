import * as vscode from 'vscode';
import { complain } from '../notify.ts';
import * as approvals from './approvals.ts';
import * as configure from './configure.ts';
import type { Command, Context } from './context.ts';
import * as editor from './editor.ts';
import * as extending from './extending.ts';
import * as history from './history.ts';
import * as navigate from './navigate.ts';
import * as review from './review.ts';
import * as rewind from './rewind.ts';
import { search } from './search.ts';
import * as setup from './setup.ts';
import * as turns from './turns.ts';
import * as workflows from './workflows.ts';
import * as worktrees from './worktrees.ts';

const commands: Record<string, Command> = {
  ...navigate,
  ...turns,
  ...approvals,
  ...configure,
  ...history,
  ...review,
  ...rewind,
  ...worktrees,
  ...workflows,
  ...extending,
  ...editor.commands,
  ...setup,
  search,
};

/** Their ids begin with `threadls.ui.`, because the language client registers the server's own `threadls.*`. */
export function registerCommands(context: Context): vscode.Disposable {
  const guarded =
    (command: Command) =>
    async (...args: unknown[]) => {
      try {
        await command(context, ...args);
      } catch (error) {
        if (!(error instanceof vscode.CancellationError)) complain(error);
      }
    };
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, command]) =>
      vscode.commands.registerCommand(`threadls.ui.${name}`, guarded(command)),
    ),
    context.server.on('threadls/compose', (words) => void editor.composeFromServer(context, words).catch(complain)),
  );
}
