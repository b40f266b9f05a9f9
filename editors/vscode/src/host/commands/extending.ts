// Commands that show and change what is added to sessions: hooks, skills, presets, servers and extensions.

import * as vscode from 'vscode';
import type { Inventory, Location, Part } from '../../protocol.ts';
import { literal, plural } from '../../shared/format.ts';
import { complain, confirm, inform, warn } from '../notify.ts';
import { brief, describePart, faultIn, placeOf } from '../parts.ts';
import { folderFor, openFile } from '../workspace.ts';
import { type Choice, type Command, pick } from './context.ts';
import { pickFolder, pickLoaded, takeInventory } from './pickers.ts';

function sectionsOf(inventory: Inventory): [title: string, parts: Part[]][] {
  return [
    ['Hooks', inventory.hooks],
    ['Skills', inventory.skills],
    ['Presets', inventory.presets],
    ['MCP servers', inventory.servers],
    ['Workflows', inventory.workflows],
    ['Extensions', inventory.extensions],
  ];
}

export const newSessionFromPreset: Command = async (context) => {
  const { cwd, presets } = await takeInventory(context);
  const { name: preset } = await pickLoaded('Which preset?', presets);
  // It starts at once, since only the server knows which agent and settings the preset comes to.
  const { session } = await context.server.run('start', { cwd, preset });
  await context.chats.show({ sessionId: session.id });
};

export const showInventory: Command = async (context) => {
  const { cwd, problem, ...inventory } = await takeInventory(context);
  const rows = sectionsOf(inventory).flatMap(([label, parts]): Choice<Location | undefined>[] => [
    { label, kind: vscode.QuickPickItemKind.Separator, value: undefined },
    ...parts.map((part) => ({ ...describePart(part), value: placeOf(part) })),
  ]);
  if (problem) {
    const label = '$(warning) The configuration is not in force as it is';
    rows.unshift({ label, detail: literal(brief(problem)), value: faultIn(problem) });
  }
  const place = await pick('Choose one to open its file', rows);
  if (place) await openFile(cwd, place);
  else void inform('That has no file of its own.');
};

/** Says that a change was made, and what is still wrong. */
function report(done: string, inventory: Inventory): void {
  const failed = sectionsOf(inventory).flatMap(([, parts]) => parts.filter((part) => part.status === 'failed'));
  if (inventory.problem) {
    complain(`${done}, but nothing was reloaded: ${inventory.problem}`);
  } else if (failed.length > 0) {
    const names = failed.map((part) => part.name).join(', ');
    void warn(`${done}, but ${plural(failed.length, 'part')} failed: ${names}.`, 'Show Why').then(
      (show) => show && vscode.commands.executeCommand('threadls.ui.showInventory'),
    );
  } else {
    void inform(`${done}.`);
  }
}

export const reload: Command = async (context) => {
  const inventory = await context.server.run('reload', { cwd: await pickFolder(folderFor()) });
  context.agents.forget();
  report('The configuration is reloaded', inventory);
};

export const enableExtension: Command = async (context) => {
  const { cwd, extensions } = await takeInventory(context);
  // One that brings something new has to be enabled again.
  const candidates = extensions.filter(({ status }) => status !== 'loaded');
  if (candidates.length === 0) {
    const advice = 'An extension is a folder in “extensions” beside your configuration, or in .threadls/extensions.';
    void inform(extensions.length > 0 ? 'Every extension is enabled.' : `There is none to enable. ${advice}`);
    return;
  }
  const { name, digest, brings, file, reason } = await pick(
    'Enable which extension?',
    candidates.map((extension) => ({ ...describePart(extension), value: extension })),
  );
  if (!digest) throw new Error(`${name} cannot be enabled: ${reason ?? ''}`);
  const lines = brings.map((line) => `• ${line}`).join('\n') || 'Nothing.';
  const detail = `It brings:\n${lines}\n\nIts programs run with your rights, and are not sandboxed.\n${file ?? ''}`;
  if (await confirm(`Enable the extension ${name}?`, detail, 'Enable')) {
    report(`The extension ${name} is enabled`, await context.server.run('enableExtension', { cwd, name, digest }));
  }
};

export const disableExtension: Command = async (context) => {
  const { cwd, extensions } = await takeInventory(context);
  const enabled = extensions.filter((extension) => extension.enabled);
  if (enabled.length === 0) {
    void inform('No extension is enabled.');
    return;
  }
  const name = await pick(
    'Disable which extension?',
    enabled.map((extension) => ({ ...describePart(extension), value: extension.name })),
  );
  report(`The extension ${name} is disabled`, await context.server.run('disableExtension', { cwd, name }));
};
