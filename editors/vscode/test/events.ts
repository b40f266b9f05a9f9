// Makes the events and states that the unit tests start from.

import type { Delta, Payloads, Session } from '../src/protocol.ts';
import type { SessionEvent, Update } from '../src/shared/events.ts';
import { type Action, initialState, reduce, type State } from '../src/view/state/state.ts';

export const usage = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 };

/** Its time is `seq` seconds after the first. */
export function event<T extends keyof Payloads>(seq: number, type: T, data: Payloads[T], parentCallId?: string) {
  return { seq, at: new Date(seq * 1000).toISOString(), type, data, parentCallId, sessionId: 's' } as SessionEvent;
}

export const answer = (seq: number, text = `answer ${seq}`, itemId = `m${seq}`) =>
  event(seq, 'message.completed', { itemId, role: 'assistant', text });

export const answers = (first: number, last: number) =>
  Array.from({ length: last - first + 1 }, (_, i) => answer(first + i));

export const call = (seq: number, callId: string, parent?: string) =>
  event(seq, 'tool.started', { callId, name: 'sh', kind: 'execute', title: callId, input: {}, locations: [] }, parent);

export const result = (seq: number, callId: string) =>
  event(seq, 'tool.completed', { callId, status: 'ok', output: 'out' });

export const delta = (itemId: string, offset: number, text: string, kind: Delta['kind'] = 'message') => ({
  delta: { sessionId: 's', itemId, kind, offset, text },
});

export const updates = (...all: (SessionEvent | Update)[]): Action => ({
  type: 'updates',
  updates: all.map((update) => ('seq' in update ? { event: update } : update)),
});

export function opened(events: SessionEvent[], lastSeq = events.at(-1)?.seq ?? 0, atSeq?: number): Action {
  return { type: 'opened', session: { id: 's', lastSeq } as Session, page: { events }, atSeq };
}

export const after = (...actions: Action[]): State => actions.reduce(reduce, initialState);
