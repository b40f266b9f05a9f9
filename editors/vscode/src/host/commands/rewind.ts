// Commands that mark a moment, go back to one, and undo that.

import * as vscode from 'vscode';
import type { Checkpoint, RewindArgs, RewindPart } from '../../protocol.ts';
import { age, facts, plural } from '../../shared/format.ts';
import { confirm, inform } from '../notify.ts';
import { ask, type Choice, chosen, type Command, pick, sessionOf } from './context.ts';
import { hasChoice, pickSkipped, preview, report, takeBack } from './restored.ts';

function describe(point: Checkpoint): Choice<Checkpoint> {
  const { turnId, title, name, hasFiles, files, rewound, at } = point;
  const changed = hasFiles ? files > 0 && plural(files, 'file') : 'no checkpoint';
  return {
    label: (turnId ? title : name) ?? '',
    iconPath: new vscode.ThemeIcon(turnId ? 'comment' : 'bookmark'),
    description: facts(changed, rewound && 'rewound', age(at)),
    value: point,
  };
}

function partsOf({ hasFiles, rewound }: Checkpoint): Choice<{ only?: RewindPart }>[] {
  const files = { label: 'Files only', description: 'The agent is told', value: { only: 'files' } };
  const talk = { label: 'Conversation only', description: 'The files stay', value: { only: 'conversation' } };
  if (rewound) return [files];
  return hasFiles ? [{ label: 'Files and conversation', value: {} }, files, talk] : [talk];
}

export const rewind: Command = async (context, arg, turnId) => {
  const { server, chats } = context;
  const { id: sessionId } = await sessionOf(context, arg);
  const { checkpoints } = await server.run('checkpoints', { sessionId });
  if (checkpoints.length === 0) throw new Error('This session has nothing to rewind to yet.');
  const point =
    checkpoints.find((one) => one.turnId && one.turnId === turnId) ??
    (await pick('Rewind to before which turn, or to which checkpoint?', checkpoints.map(describe).reverse()));
  const args: RewindArgs = {
    sessionId,
    ...(point.turnId ? { turnId: point.turnId } : { checkpoint: point.name }),
    ...(await pick('What should go back?', partsOf(point))),
  };

  let plan = await server.run('rewind', { ...args, dryRun: true });
  if (hasChoice(plan)) {
    args.include = await chosen(pickSkipped(plan));
    plan = await server.run('rewind', { ...args, dryRun: true });
  }
  const question = `Rewind to ${point.turnId ? 'before ' : ''}“${describe(point).label}”?`;
  if (!(await confirm(question, preview(plan), 'Rewind'))) return;

  const restored = await server.run('rewind', args);
  report(context, sessionId, restored);
  if (restored.prompt) (await chats.show({ sessionId })).compose(restored.prompt);
};

export const undo: Command = async (context, arg, given) => {
  const { id: sessionId } = await sessionOf(context, arg);
  if (typeof given === 'string') return takeBack(context, sessionId, given);
  const { undos } = await context.server.run('checkpoints', { sessionId });
  if (undos.length === 0) throw new Error('This session has no revert or rewind to undo.');
  const choices = undos.map(({ title, undoId }) => ({ label: title, value: undoId })).reverse();
  return takeBack(context, sessionId, await pick('Undo what?', choices));
};

export const checkpoint: Command = async (context, arg) => {
  const { id: sessionId } = await sessionOf(context, arg);
  const { name } = await context.server.run('checkpoint', { sessionId, name: await ask('A name for the checkpoint') });
  if (!context.chats.isVisible(sessionId)) void inform(`Saved the checkpoint “${name ?? ''}”.`);
};
