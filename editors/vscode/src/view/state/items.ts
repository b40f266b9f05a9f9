// Folds a range of events, and the live text, into what is drawn.

import type {
  ApprovalRequested,
  ApprovalResolved,
  Attachment,
  Origin,
  Rewind,
  Session,
  Step,
  TurnCompleted,
  VerificationCompleted,
} from '../../protocol.ts';
import { blobOf } from '../../shared/blobs.ts';
import type { SessionEvent } from '../../shared/events.ts';
import { hasNewer, type Transcript } from './transcript.ts';
import { type Remark, remarkOn } from './remarks.ts';

/** Fields hold only strings, numbers and parts of events, so that an unchanged item is not drawn again. */
interface Common {
  /** The same for as long as the item exists, live or ended. */
  key: string;
  /** It has the event that a search found. */
  found?: boolean;
}

export interface Prompt extends Common {
  kind: 'prompt';
  text: string;
  blobId?: string;
  attachments?: Attachment[];
  steering?: boolean;
  /** Of the turn that it began. */
  turnId?: string;
  origin?: Origin;
  /** What the agent was given instead, if a skill or a hook changed it. */
  sent?: string;
  sentBlobId?: string;
}

export interface Prose extends Common {
  kind: 'answer' | 'thinking';
  text: string;
  blobId?: string;
  live?: boolean;
  partial?: boolean;
}

export interface Call extends Common {
  kind: 'call';
  started: SessionEvent<'tool.started'>;
  completed?: SessionEvent<'tool.completed'>;
  /** Without an end, it is `beyond` if that may be among the events after the range. */
  phase: 'waiting' | 'running' | 'background' | 'ended' | 'beyond';
  /** When it began to run, which is after any approval. */
  since: string;
  liveOutput?: string;
  asked?: ApprovalRequested;
  denial?: string;
  /** What a subagent did. */
  children?: Item[];
  /** The session that does this step of a workflow. */
  childId?: string;
}

export interface Plan extends Common {
  kind: 'plan';
  steps: Step[];
}

/** A plan, a question, or a request for trust or approval that has been answered. */
export interface Exchange extends Common {
  kind: 'exchange';
  asked: ApprovalRequested;
  resolved: ApprovalResolved;
}

export interface Gate extends Common {
  kind: 'gate';
  name: string;
  /** The result's status, or `running`. */
  verdict: string;
  result?: VerificationCompleted;
  blobId?: string;
}

export interface End extends Common {
  kind: 'end';
  end: TurnCompleted;
  tookMs?: number;
}

export type Item = Prompt | Prose | Call | Plan | Exchange | Gate | End | (Common & Remark);

export function itemsOf(
  transcript: Transcript,
  foundSeq?: number,
  { rewinds = [], turnId }: Pick<Session, 'rewinds' | 'turnId'> = {},
): Item[] {
  const fold = new Fold(foundSeq);
  for (const event of standing(transcript.events, rewinds)) fold.take(event);
  if (hasNewer(transcript)) {
    for (const call of fold.calls.values()) if (!call.completed) call.phase = 'beyond';
    return fold.items;
  }
  fold.showQueued(turnId);
  for (const [id, { kind, parentCallId, start, text }] of transcript.live) {
    const call = fold.calls.get(id);
    if (kind === 'toolOutput' && call) {
      call.liveOutput = text;
    } else if ((kind === 'message' || kind === 'thinking') && !fold.ended.has(id)) {
      const shown = start > 0 ? `…${text}` : text;
      fold.add({ kind: kind === 'message' ? 'answer' : 'thinking', key: id, text: shown, live: true }, parentCallId);
    }
  }
  return fold.items;
}

/** Leaves out what the rewinds in force take back. */
function standing(events: SessionEvent[], rewinds: Rewind[]): SessionEvent[] {
  // A restore says more than the rewind that goes with it.
  const told = new Set(events.map(({ type, data }) => (type === 'restore.started' ? data.rewind : undefined)));
  const kept = events.filter(({ type, data, seq }) => {
    if (type === 'session.rewound' && (told.has(seq) || !rewinds.some((rewind) => rewind.seq === seq))) return false;
    const own = type === 'restore.started' ? data.rewind : undefined;
    return !rewinds.some((rewind) => rewind.toSeq < seq && seq < rewind.seq && rewind.seq !== own);
  });
  if (kept.length === events.length) return kept;
  // A prompt that was queued lies before the start of its turn.
  const starts = (list: SessionEvent[]) => list.filter(({ type }) => type === 'turn.started').map((e) => e.turnId);
  const [all, left] = [new Set(starts(events)), new Set(starts(kept))];
  return kept.filter(({ type, turnId }) => type !== 'prompt.queued' || left.has(turnId) || !all.has(turnId));
}

function promptOf({ seq, data }: SessionEvent<'prompt.queued' | 'turn.started'>): Prompt {
  const { prompt: text, attachments } = data;
  return { kind: 'prompt', key: `#${seq}`, text, blobId: blobOf(data, 'prompt'), attachments };
}

function sessionIn(input: unknown): string | undefined {
  const id = (input as { sessionId?: unknown } | null)?.sessionId;
  return typeof id === 'string' ? id : undefined;
}

class Fold {
  readonly items: Item[] = [];
  readonly calls = new Map<string, Call>();
  readonly ended = new Set<string>();
  private readonly asked = new Map<string, ApprovalRequested>();
  private readonly plans = new Map<string, Plan>();
  private readonly queued = new Map<string | undefined, SessionEvent<'prompt.queued'>>();
  /** Those that were shown before their turns started. */
  private readonly early = new Map<string | undefined, Prompt>();
  private readonly foundSeq: number | undefined;
  private gate: Gate | undefined;
  private began: string | undefined;

  constructor(foundSeq: number | undefined) {
    this.foundSeq = foundSeq;
  }

  take(event: SessionEvent): void {
    const item = this.place(event);
    if (item && event.seq === this.foundSeq) item.found = true;
  }

  /** A subagent's item stands on its own if the call that started that lies before the range. */
  add<T extends Item>(item: T, parentCallId: string | undefined): T {
    this.listOf(parentCallId).push(item);
    return item;
  }

  /** A turn runs its hooks before its start is recorded. Meanwhile only the queue's event has its prompt. */
  showQueued(turnId: string | undefined): void {
    const event = this.queued.get(turnId);
    if (event) this.early.set(turnId, this.add(promptOf(event), undefined));
    this.queued.delete(turnId);
  }

  private listOf(parentCallId: string | undefined): Item[] {
    const parent = this.calls.get(parentCallId ?? '');
    return parent ? (parent.children ??= []) : this.items;
  }

  /** Returns the item that the event made or changed. */
  private place(event: SessionEvent): Item | undefined {
    const { type, data, parentCallId } = event;
    const key = `#${event.seq}`;
    const add = (item: Item) => this.add(item, parentCallId);
    switch (type) {
      case 'prompt.queued':
        this.queued.set(event.turnId, event);
        return undefined;
      case 'turn.started':
        this.began = event.at;
        if (data.origin === 'agent' || data.origin === 'repair') break;
        this.showQueued(event.turnId);
        return Object.assign(this.early.get(event.turnId) ?? add(promptOf(event)), {
          turnId: event.turnId,
          origin: data.origin,
          sent: data.sent,
          sentBlobId: blobOf(data, 'sent'),
        });
      case 'message.completed':
      case 'thinking.completed':
        return this.placeText(event);
      case 'tool.started': {
        const call: Call = { kind: 'call', key, started: event, phase: 'running', since: event.at };
        if (data.kind === 'agent' && data.name === 'step') call.childId = sessionIn(data.input);
        add(call);
        this.calls.set(data.callId, call);
        return call;
      }
      case 'tool.backgrounded':
        return this.change(data.callId, { phase: 'background' });
      case 'tool.completed':
        return this.change(data.callId, { phase: 'ended', completed: event });
      case 'policy.decided':
        return data.decision === 'deny' ? this.change(data.callId, { denial: data.reason }) : undefined;
      case 'approval.requested':
        this.showQueued(event.turnId);
        this.asked.set(data.approvalId, data);
        if (data.kind !== 'tool') this.remove(data.callId); // The question or the plan says it better.
        return this.change(data.callId, { phase: 'waiting', asked: data });
      case 'approval.resolved': {
        const asked = this.asked.get(data.approvalId);
        const denial = data.decision === 'deny' ? data.reason : undefined;
        const call = this.change(data.callId, { phase: 'running', since: event.at, denial });
        return asked && asked.kind !== 'tool' ? add({ kind: 'exchange', key, asked, resolved: data }) : call;
      }
      case 'plan.updated':
        return this.placePlan(event);
      case 'verification.started':
        this.gate = { kind: 'gate', key, name: data.name, verdict: 'running' };
        return add(this.gate);
      case 'verification.completed': {
        const gate =
          this.gate?.name === data.name ? this.gate : add({ kind: 'gate', key, name: data.name, verdict: '' });
        this.gate = undefined;
        return Object.assign(gate, { verdict: data.status, result: data, blobId: blobOf(data, 'output') });
      }
      case 'restore.started':
      case 'worktree.created':
        for (const item of this.items) {
          if (item.kind === 'remark' && item.command === 'undo' && item.id === data.undoes) item.command = undefined;
        }
        break;
      case 'turn.completed': {
        if (this.gate) this.gate.verdict = 'not finished';
        this.gate = undefined;
        if (data.repairId) return undefined; // The work goes on.
        const tookMs = this.began ? Date.parse(event.at) - Date.parse(this.began) : undefined;
        return add({ kind: 'end', key, end: data, tookMs });
      }
    }
    const remark = remarkOn(event);
    return remark && add({ ...remark, key });
  }

  private placeText(event: SessionEvent<'message.completed' | 'thinking.completed'>): Item | undefined {
    const { itemId, text, partial, discarded } = event.data;
    const role = event.type === 'message.completed' ? event.data.role : undefined;
    const common = { key: itemId || `#${event.seq}`, text, blobId: blobOf(event.data, 'text') };
    if (this.ended.has(common.key)) common.key = `#${event.seq}`; // Agents' own files may repeat an id.
    this.ended.add(common.key);
    if (discarded || !text.trim()) return undefined;
    if (role === 'user') return this.add({ ...common, kind: 'prompt', steering: true }, event.parentCallId);
    if (role && role !== 'assistant') return undefined;
    return this.add({ ...common, kind: role ? 'answer' : 'thinking', partial }, event.parentCallId);
  }

  /** A turn's plan is drawn once, where it first appeared. */
  private placePlan({ seq, turnId, parentCallId, data }: SessionEvent<'plan.updated'>): Plan {
    const owner = parentCallId ?? turnId ?? '';
    const plan = this.plans.get(owner) ?? this.add<Plan>({ kind: 'plan', key: `#${seq}`, steps: [] }, parentCallId);
    plan.steps = data.steps;
    this.plans.set(owner, plan);
    return plan;
  }

  private remove(callId: string | undefined): void {
    const call = this.calls.get(callId ?? '');
    const list = this.listOf(call?.started.parentCallId);
    if (call && list.includes(call)) list.splice(list.indexOf(call), 1);
  }

  private change(callId: string | undefined, change: Partial<Call>): Call | undefined {
    const call = this.calls.get(callId ?? '');
    return call && !call.completed ? Object.assign(call, change) : call;
  }
}
