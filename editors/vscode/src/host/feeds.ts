import type { Session } from '../protocol.ts';
import type { SessionEvent, Update } from '../shared/events.ts';
import type { Server } from './server.ts';

export interface Follower {
  readonly sessionId: string;
  readonly epoch: number;
  /** The last event that it has. */
  seq: number;
  take(update: Update): void;
}

/**
 * Shares the connection's one subscription to a session among the chats that show it.
 * Each follower gets every event after its own `seq`, once and in order.
 */
export class Feeds {
  private readonly server: Pick<Server, 'run' | 'on'>;
  private readonly followers = new Set<Follower>();

  constructor(server: Pick<Server, 'run' | 'on'>) {
    this.server = server;
    server.on('threadls/event', (event) => {
      for (const follower of this.of(event.sessionId)) {
        if (event.seq === follower.seq + 1) {
          follower.seq = event.seq;
          follower.take({ event: event as SessionEvent });
        }
      }
    });
    server.on('threadls/delta', (delta) => {
      for (const follower of this.of(delta.sessionId)) follower.take({ delta });
    });
  }

  /** Always subscribes anew, since only that repeats the text that is being streamed. */
  async add(follower: Follower): Promise<Session> {
    this.followers.add(follower);
    const { sessionId, epoch } = follower;
    const peers = this.of(sessionId).filter((peer) => peer.epoch === epoch);
    const afterSeq = Math.min(...peers.map((peer) => peer.seq));
    return (await this.server.run('subscribe', { sessionId, afterSeq, epoch })).session;
  }

  remove(follower: Follower): void {
    const { sessionId } = follower;
    if (this.followers.delete(follower) && this.of(sessionId).length === 0) {
      // It fails only if the session or the server has gone, and the subscription with it.
      this.server.run('unsubscribe', { sessionId }).catch(() => undefined);
    }
  }

  private of(sessionId: string | undefined): Follower[] {
    return [...this.followers].filter((follower) => follower.sessionId === sessionId);
  }
}
