// The part of a session that a view holds: a bounded range of adjacent events, which
// slides as the user scrolls. That bounds memory and the DOM, however long the session is.

import type { Delta, DeltaKind } from '../../protocol.ts';
import type { Page, SessionEvent, Update } from '../../shared/events.ts';

export const mostEvents = 500;
/** Dropping many at once keeps the top of the view from changing with every event. */
const eventsAfterTrim = 300;
/** Of a running command's output only the end is shown. */
const liveOutputUnits = 16_000;

/** The text so far of an item that has not ended. */
export interface Live {
  kind: DeltaKind;
  parentCallId?: string;
  /** The offset of `text` in the whole, which a late subscriber does not get. */
  start: number;
  text: string;
}

export interface Transcript {
  events: SessionEvent[];
  /** The session's newest event, which may lie beyond the range. */
  latestSeq: number;
  live: ReadonlyMap<string, Live>;
}

export function transcriptOf({ events }: Page, latestSeq: number): Transcript {
  return { events, latestSeq, live: new Map() };
}

export const firstSeq = ({ events }: Transcript) => events[0]?.seq ?? 1;
export const lastSeq = ({ events }: Transcript) => events.at(-1)?.seq ?? 0;
export const hasOlder = (transcript: Transcript) => firstSeq(transcript) > 1;
export const hasNewer = (transcript: Transcript) => lastSeq(transcript) < transcript.latestSeq;

/** Extends the range at either end, and gives up what is farthest from that. */
export function withPage(transcript: Transcript, page: Page): Transcript {
  const older = page.events.filter((event) => event.seq < firstSeq(transcript));
  if (older.at(-1)?.seq === firstSeq(transcript) - 1) {
    return { ...transcript, events: [...older, ...transcript.events].slice(0, mostEvents) };
  }
  const newer = page.events.filter((event) => event.seq > lastSeq(transcript));
  if (newer[0]?.seq === lastSeq(transcript) + 1) {
    return { ...transcript, events: [...transcript.events, ...newer].slice(-mostEvents) };
  }
  return transcript;
}

/**
 * Applies a subscription's updates. A full range moves on only while the user follows
 * its end. Otherwise it stays with what they are reading, and falls behind.
 */
export function withUpdates(transcript: Transcript, updates: Update[], following: boolean): Transcript {
  let { latestSeq } = transcript;
  const events = [...transcript.events];
  const live = new Map(transcript.live);
  for (const update of updates) {
    if ('delta' in update) {
      live.set(update.delta.itemId, withDelta(live.get(update.delta.itemId), update.delta));
      continue;
    }
    const { event } = update;
    const adjacent = event.seq === (events.at(-1)?.seq ?? 0) + 1;
    if (adjacent && (following || events.length < mostEvents)) events.push(uncut(event, live));
    latestSeq = Math.max(latestSeq, event.seq);
    endLiveText(event, live);
  }
  return { events: events.length > mostEvents ? events.slice(-eventsAfterTrim) : events, latestSeq, live };
}

function withDelta(known: Live | undefined, { kind, parentCallId, offset, text }: Delta): Live {
  const joins = known && known.start <= offset && offset <= known.start + known.text.length;
  const start = joins ? known.start : offset;
  const whole = joins ? known.text.slice(0, offset - start) + text : text;
  const excess = kind === 'toolOutput' ? Math.max(0, whole.length - liveOutputUnits) : 0;
  return { kind, parentCallId, start: start + excess, text: whole.slice(excess) };
}

/** A very long answer is cut in its event. It must not shrink before the eyes of one who saw it all arrive. */
function uncut(event: SessionEvent, live: ReadonlyMap<string, Live>): SessionEvent {
  if (event.type !== 'message.completed' || !event.data.blob) return event;
  const text = live.get(event.data.itemId)?.text ?? '';
  const whole = new TextEncoder().encode(text).length === event.data.blob.size;
  return whole ? { ...event, data: { ...event.data, text, blob: undefined } } : event;
}

function endLiveText({ type, data }: SessionEvent, live: Map<string, Live>): void {
  if (type === 'message.completed' || type === 'thinking.completed') {
    live.delete(data.itemId);
  } else if (type === 'tool.completed') {
    live.delete(data.callId);
  } else if (type === 'turn.completed') {
    // Text that a crash kept from the log has no event to end it. Calls may outlive the turn.
    for (const [id, text] of live) if (text.kind !== 'toolOutput' && !text.parentCallId) live.delete(id);
  }
}
