import type { CheckpointTaken, RestoreStarted } from '../../protocol.ts';
import type { SessionEvent } from '../../shared/events.ts';
import { facts, modes, plural, sentence } from '../../shared/format.ts';
import type { ItemCommand } from '../../shared/messages.ts';

/** One line about something that happened beside the conversation. */
export interface Remark {
  kind: 'remark';
  icon: string;
  text: string;
  /** What a link after the text runs, and on which turn, restore or session. */
  command?: Exclude<ItemCommand, 'rewind'>;
  id?: string;
}

const remark = (icon: string, text: string): Remark => ({ kind: 'remark', icon, text });

/** Returns nothing for an event that is of no interest to a reader, or of an unknown type. */
export function remarkOn({ type, data, turnId }: SessionEvent): Remark | undefined {
  switch (type) {
    case 'turn.started':
      if (data.origin === 'repair') return remark('tools', 'threadls asks the agent for a repair');
      return remark('debug-continue', 'The agent goes on by itself');
    case 'session.created':
      if (!data.parentId) return undefined;
      return { ...remark('type-hierarchy', 'Works for another session'), command: 'openRelative', id: data.parentId };
    case 'session.configured':
      return remark(
        'settings',
        `Now ${facts(data.agent, data.model, data.effort, data.mode && (modes[data.mode]?.label ?? data.mode))}`,
      );
    case 'session.forked':
      return remark('repo-forked', 'Forked here');
    case 'session.rewound':
      return remark('discard', 'Rewound to here');
    case 'agent.bound': {
      if (!data.report) return undefined;
      const { prompts, answers, toolCalls } = data.report;
      const carried = [plural(prompts, 'prompt'), plural(answers, 'answer'), plural(toolCalls, 'tool call')];
      return remark('arrow-swap', `Handed over to ${data.agent}: ${carried.join(', ')}`);
    }
    case 'agent.retrying':
      return remark('sync', `Retry ${data.attempt}: ${data.cause.message}`);
    case 'context.compacted':
      return remark('fold', 'The agent compacted its context');
    case 'checkpoint.taken':
      return onCheckpoint(data, turnId);
    case 'restore.started':
      return onRestore(data);
    case 'restore.completed':
      return data.error ? remark('warning', `Only a part was restored: ${data.error}`) : undefined;
    case 'worktree.created':
      if (data.undoes) return remark('redo', 'The worktree is restored');
      return remark('git-branch', `Works in a worktree of its own, made from ${data.origin}`);
    case 'worktree.prepared':
      return remark('git-branch', 'The worktree is set up');
    case 'worktree.removed':
      return {
        ...remark('git-branch', `The worktree is discarded. Now in ${data.cwd}`),
        command: 'undo',
        id: data.undoId,
      };
    case 'worktree.committed':
      return remark('git-commit', `Committed on the new branch ${data.branch}, as ${data.commit.slice(0, 8)}`);
    case 'workspace.moved':
      return remark('folder', `The project has moved to ${data.to}`);
    case 'notice':
      return remark('info', sentence(data.text));
    default:
      return undefined;
  }
}

function onCheckpoint(
  { kind, error, name, files, userSaved, shared }: CheckpointTaken,
  turnId?: string,
): Remark | undefined {
  if (error) return remark('warning', `No checkpoint${kind === 'named' ? '' : ` ${kind} this turn`}: ${error}`);
  if (kind === 'named') return remark('bookmark', `Checkpoint “${name ?? ''}”`);
  if (!files) return undefined;
  const text = facts(
    `${plural(files, 'file')} changed`,
    !!userSaved?.length && `${userSaved.length} more not by the agent`,
    shared && 'another session worked here too',
  );
  return { ...remark('diff-multiple', text), command: 'reviewChanges', id: turnId };
}

function onRestore({ action, paths, hunkIds, rewind, undoId }: RestoreStarted): Remark {
  const files = paths.length === 1 ? (paths[0] ?? '') : plural(paths.length, 'file');
  const restored = paths.length > 0 && `${files} restored`;
  if (action === 'undo') return remark('redo', facts(rewind ? 'Undid the rewind' : 'Undone', restored));
  const texts: Partial<Record<string, string>> = {
    revert: `Reverted ${hunkIds?.length ? `${plural(hunkIds.length, 'change')} in ` : ''}${files}`,
    rewind: facts(rewind ? 'Rewound' : 'Rewound the files', restored),
    applyWorktree: `Applied ${files} from the worktree`,
    sendBack: `Sent the conflicts in ${files} back to the agent`,
  };
  return { ...remark('discard', texts[action] ?? `Restored ${files}`), command: 'undo', id: undoId };
}
