// Commands for a first run, and for when something is wrong.

import * as vscode from 'vscode';
import type { Command } from './context.ts';

export const findAgents: Command = ({ chats }) => chats.rediscover();

export const restartServer: Command = ({ server }) => server.restart();

export const showLog: Command = ({ server }) => server.log.show();

/** A task needs no shell's quoting, and its terminal stays open to be read. */
const inTerminal =
  (subcommand: string): Command =>
  ({ server }) => {
    const execution = new vscode.ProcessExecution(server.binary, [subcommand], { cwd: '${userHome}' });
    const task = new vscode.Task(
      { type: 'process' },
      vscode.TaskScope.Workspace,
      subcommand,
      'threadls',
      execution,
      [],
    );
    task.presentationOptions = { echo: false, clear: true };
    return vscode.tasks.executeTask(task);
  };

export const demo = inTerminal('demo');
export const doctor = inTerminal('doctor');
