import type { Delta, Event, Payloads } from '../protocol.ts';

/**
 * An event whose `type` tells the shape of its `data`. A newer server sends types
 * that are not in this union, so a switch over it must let others pass.
 */
export type SessionEvent<T extends keyof Payloads = keyof Payloads> = {
  [Type in T]: Omit<Event, 'type' | 'data'> & { type: Type; data: Payloads[Type] };
}[T];

/** Adjacent events, oldest first. */
export interface Page {
  events: SessionEvent[];
}

/** What a subscription delivers. */
export type Update = { event: SessionEvent } | { delta: Delta };

/** Adds an update to a batch, joining text that continues the delta before it. */
export function enqueue(batch: Update[], update: Update): void {
  const last = batch.at(-1);
  if (last && 'delta' in last && 'delta' in update) {
    const [before, next] = [last.delta, update.delta];
    if (before.itemId === next.itemId && before.offset + before.text.length === next.offset) {
      batch[batch.length - 1] = { delta: { ...before, text: before.text + next.text } };
      return;
    }
  }
  batch.push(update);
}
