// Figures and names as people read them.

import type { Meter, Mode, Rule, Session, Status } from '../protocol.ts';

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (ms < 9950) return `${(Math.max(0, ms) / 1000).toFixed(1)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}

export function age(time: string, now = Date.now()): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'now';
  if (minutes < 60) return `${minutes}m ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)}h ago`;
  if (minutes < 30 * 24 * 60) return `${Math.floor(minutes / (24 * 60))}d ago`;
  return new Date(time).toLocaleDateString();
}

/** A time that is near, with its day unless that is today. */
export function clock(time: string, now = new Date()): string {
  const date = new Date(time);
  const day = date.toDateString() === now.toDateString() ? {} : ({ month: 'short', day: 'numeric' } as const);
  return date.toLocaleString('en-GB', { ...day, hour: '2-digit', minute: '2-digit' });
}

const compact = new Intl.NumberFormat('en', { notation: 'compact' });

export const tokens = (count: number) => `${compact.format(count)} tokens`;

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Joins those of the facts that are known. */
export const facts = (...all: (string | false | undefined)[]) => all.filter(Boolean).join(' · ');

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** The server's messages begin in lower case, to follow a program's name. */
export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const titleOf = (session: Session) => session.title || 'New session';

export const clip = (text: string, width: number) => (text.length > width ? `${text.slice(0, width - 1)}…` : text);

/** Keeps the workbench from drawing a `$(name)` in someone else's text as an icon. */
export const literal = (text: string) => text.replaceAll('$(', '$\u200b(');

/** Keeps someone else's line of text from being read as Markdown, or as a bare link. */
export const inertMarkdown = (text: string) => text.replace(/[!-/:-@[-`{-~]/g, '\\$&');

/** The status texts of hooks and extensions, which are untrusted. */
export const labelsOf = ({ labels = [] }: Session) => facts(...labels.map((label) => label.text));

/** Who does a session's work. The steps of a run have their own agents. */
export function workerOf({ agent, workflow }: Session): string {
  if (!workflow) return agent;
  const done = workflow.steps.filter((step) => step.status === 'completed').length;
  return workflow.finished ? 'workflow' : `workflow ${done}/${workflow.steps.length}`;
}

export const modelOf = ({ model, modelInUse }: Pick<Session, 'model' | 'modelInUse'>) => modelInUse ?? model;

/** Names a session among the attempts at its task, as the server's comparison does. */
export const attemptLabel = ({ attempt, agent }: Session) => `${attempt?.number ?? ''} ${agent}`;

/** Says which terminal program has a session open, if any does. */
export const placeOf = ({ attached }: Session) => attached && `in ${attached.program}’s own terminal`;

/** Whether a turn is running that can be added to or interrupted from here. */
export const isSteerable = ({ turnId, attached }: Session) => !!turnId && (attached?.steers ?? true);

/** Whether its task goes on by itself, on another agent or once a usage limit resets. */
export const goesOn = ({ queue: [next] }: Session) => !!next?.retry && !next.held;

/** Whether a usage limit has ended its task. */
export const hitLimit = (session: Session) => session.failure?.code === 'OUT_OF_QUOTA' && !goesOn(session);

/** Adds its age to what is said of a meter. */
export const aged = (words: string, { reportedAt }: Meter) =>
  facts(words, reportedAt && `reported ${age(reportedAt).replace('now', 'just now')}`);

/** What tells a session from others with a like title, in few letters. */
export function factsOf(session: Session): string {
  const { updatedAt, forkedFrom, worktree, workflow, attempt } = session;
  const since = age(updatedAt).replace(' ago', '');
  const place = attempt ? `attempt ${attempt.number}/${attempt.of}` : worktree && 'worktree';
  return facts(
    placeOf(session) ?? workerOf(session),
    since,
    forkedFrom && 'fork',
    place,
    !workflow && modelOf(session),
  );
}

/** Whether it is a run of a workflow that failed or was cut off. */
export const isResumable = ({ workflow, turnId }: Session) => workflow?.finished === false && !turnId;

export function contextPercent({ context }: Session): number | undefined {
  return context?.window ? Math.round((100 * context.tokens) / context.window) : undefined;
}

export function describeRule(rule: Rule): string {
  const calls = facts(rule.tool, rule.command, rule.prefix && `${rule.prefix} …`, rule.path);
  // That comes first, since the end of a long command is cut off.
  return rule.leaveSandbox ? `outside the sandbox: ${calls}` : calls;
}

const statuses: Partial<Record<Status, { label: string; icon: string }>> = {
  running: { label: 'Working', icon: 'loading~spin' },
  waiting: { label: 'Needs your answer', icon: 'bell-dot' },
  background: { label: 'Working in the background', icon: 'server-process' },
  released: { label: 'Open in a terminal', icon: 'terminal' },
  broken: { label: 'Cannot be read', icon: 'error' },
};

/** Has no label for a session that is at rest. The icon is a codicon's name. */
export function describeStatus(session: Session): { label?: string; icon: string } {
  if (session.status === 'paused' && session.resumesAt) {
    return { label: `Paused until ${clock(session.resumesAt)}`, icon: 'watch' };
  }
  const status = statuses[session.status === 'idle' && goesOn(session) ? 'running' : session.status];
  if (status) return status;
  if (hitLimit(session)) return { label: 'Hit a limit', icon: 'warning' };
  if (session.lastTurn === 'failed') return { label: 'Failed', icon: 'warning' };
  if (isResumable(session)) return { label: 'Stopped', icon: 'debug-pause' };
  if (session.workflow) return { icon: 'checklist' };
  if (session.attached) return { icon: 'terminal' };
  return { icon: session.worktree ? 'git-branch' : session.forkedFrom ? 'repo-forked' : 'comment-discussion' };
}

export const modes: Partial<Record<Mode, { label: string; icon: string; summary: string }>> = {
  'read-only': { label: 'Read-only', icon: 'eye', summary: 'Reads, and changes nothing' },
  plan: { label: 'Plan', icon: 'checklist', summary: 'Proposes a plan before it edits' },
  ask: { label: 'Ask', icon: 'shield', summary: 'Asks before edits and commands' },
  edits: { label: 'Edits', icon: 'edit', summary: 'Edits the workspace, and asks before commands' },
  full: { label: 'Full access', icon: 'unlock', summary: 'Never asks' },
  native: { label: 'Native', icon: 'settings', summary: 'Follows the agent’s own settings' },
};

/** Who has pushed something to the archive, as in "ann@laptop". */
export function pusher({ archived }: { archived?: { user: string; machine: string } }): string | undefined {
  return archived && `${clip(archived.user, 40)}@${clip(archived.machine, 40)}`;
}
