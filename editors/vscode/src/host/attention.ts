import type * as vscode from 'vscode';
import { titleOf } from '../shared/format.ts';
import type { Chats } from './chat/chats.ts';
import { complain, inform, warn } from './notify.ts';
import type { Change, Sessions } from './sessions.ts';
import { setting } from './settings.ts';

/** Tells the user when a session that is out of sight needs an answer, or has finished. */
export function watchHiddenSessions(sessions: Sessions, chats: Chats): vscode.Disposable {
  return sessions.onDidChange((change) => {
    const sessionId = change.session.id;
    if (chats.isVisible(sessionId)) return;
    void announce(change)?.then((choice) => choice && chats.show({ sessionId }).catch(complain));
  });
}

// An approval is not answered from here, where its command or diff cannot be read in full.
function announce({ session, before }: Change): Thenable<'Show' | undefined> | undefined {
  const wanted = setting('notifications');
  const who = `${session.agent} in “${titleOf(session)}”`;
  const [approval] = session.approvals;
  if (before && approval && approval.approvalId !== before.approvals[0]?.approvalId && wanted !== 'none') {
    return warn(`${who} asks: ${approval.title}`, 'Show');
  }
  if (before?.turnId && !session.turnId && wanted === 'all') {
    if (session.lastTurn === 'failed') return warn(`${who} has failed.`, 'Show');
    if (session.lastTurn === 'completed') return inform(`${who} has finished.`, 'Show');
  }
  return undefined;
}
