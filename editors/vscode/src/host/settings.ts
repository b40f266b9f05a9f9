import * as vscode from 'vscode';

/** The settings of package.json, which has their defaults. */
interface Settings {
  serverPath: string;
  saveBeforeTurn: boolean;
  openProposedEdits: boolean;
  blameOnHover: boolean;
  notifications: 'all' | 'approvals' | 'none';
}

export function setting<Name extends keyof Settings>(name: Name): Settings[Name] {
  return (vscode.workspace.getConfiguration('threadls') as unknown as Settings)[name];
}
