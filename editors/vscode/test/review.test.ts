import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { digestOf, Findings } from '../src/host/diagnostics/findings.ts';
import { lensesOf, linesOf } from '../src/host/review/hunks.ts';
import type { ChangedFile, Hunk, RestoreStarted, Rewind } from '../src/protocol.ts';
import type { SessionEvent } from '../src/shared/events.ts';
import { itemsOf } from '../src/view/state/items.ts';
import { transcriptOf } from '../src/view/state/transcript.ts';
import { answer, event, usage } from './events.ts';

const items = (events: SessionEvent[], rewinds?: Rewind[]) =>
  itemsOf(transcriptOf({ events }, 0), undefined, { rewinds });

const texts = (events: SessionEvent[], rewinds?: Rewind[]) =>
  items(events, rewinds).map((item) => ('text' in item ? item.text : item.kind));

const restore = (seq: number, data: Pick<RestoreStarted, 'action'> & Partial<RestoreStarted>) =>
  event(seq, 'restore.started', { undoId: `u${seq}`, dir: '/w', paths: [], ...data });

test('only a rewind that is in force takes events back', () => {
  const events = [answer(1), answer(2), event(3, 'session.rewound', { toSeq: 1 }), answer(4)];
  assert.deepEqual(texts(events, [{ toSeq: 1, seq: 3 }]), ['answer 1', 'Rewound to here', 'answer 4']);
  assert.deepEqual(texts(events), ['answer 1', 'answer 2', 'answer 4']);
});

test('a rewind beyond the range takes events back too', () => {
  assert.deepEqual(texts([answer(1), answer(2)], [{ toSeq: 1, seq: 900 }]), ['answer 1']);
});

test('a rewind is told once, and offers its undo until that is done', () => {
  const events = [
    answer(1),
    restore(2, { action: 'rewind', rewind: 3, paths: ['a'] }),
    event(3, 'session.rewound', { toSeq: 0 }),
  ];
  assert.deepEqual(texts(events, [{ toSeq: 0, seq: 3 }]), ['Rewound · a restored']);
  assert.partialDeepStrictEqual(items(events, [{ toSeq: 0, seq: 3 }]), [{ command: 'undo', id: 'u2' }]);
  const undone = [...events, restore(4, { action: 'undo', undoes: 'u2', rewind: 3 })];
  assert.deepEqual(texts(undone), ['answer 1', 'Rewound · a restored', 'Undid the rewind']);
  assert.ok(items(undone).every((item) => item.kind !== 'remark' || !item.command));
});

test('a checkpoint is shown if files changed, or if it is missing', () => {
  const events = [
    event(1, 'checkpoint.taken', { kind: 'before', snapshotId: 'a' }),
    event(2, 'checkpoint.taken', { kind: 'after', snapshotId: 'a' }),
    event(3, 'checkpoint.taken', { kind: 'after', files: 2, userSaved: ['a'] }),
    event(4, 'checkpoint.taken', { kind: 'before', error: 'too slow' }),
  ];
  assert.deepEqual(texts(events), ['2 files changed · 1 saved by you', 'No checkpoint before this turn: too slow']);
});

test('a gate is one item, and its repair is not shown as a prompt', () => {
  const events = [
    event(1, 'verification.started', { name: 'test' }),
    event(2, 'verification.completed', { name: 'test', status: 'failed', output: 'FAIL' }),
    event(3, 'turn.completed', { status: 'completed', usage, repairId: 't2' }),
    event(4, 'turn.started', { prompt: 'Verification failed', attachments: [], origin: 'repair' }),
    event(5, 'verification.started', { name: 'test' }),
    event(6, 'turn.completed', { status: 'failed', usage }),
  ];
  assert.partialDeepStrictEqual(items(events.slice(0, 1)), [{ verdict: 'running' }]);
  assert.partialDeepStrictEqual(items(events.slice(1, 2)), [{ verdict: 'failed' }]);
  assert.deepEqual(texts(events), ['gate', 'threadls asks the agent for a repair', 'gate', 'end']);
  assert.partialDeepStrictEqual(items(events), [{ verdict: 'failed' }, { verdict: 'not finished' }]);
});

const hunk = (line: number, inserted: number, state: Hunk['state'] = 'pending'): Hunk => ({
  id: `h${line}`,
  state,
  line,
  inserted,
  removed: 1,
  diff: '',
});

test('a hunk lies within its file', () => {
  assert.deepEqual(linesOf(hunk(3, 2), 9), [2, 3]);
  assert.deepEqual(linesOf(hunk(3, 0), 9), [2, 2]);
  assert.deepEqual(linesOf(hunk(10, 0), 9), [8, 8]);
});

test('lenses offer only what can be done', () => {
  const hunks = [hunk(2, 1), hunk(4, 1, 'kept'), hunk(6, 1, 'reverted'), hunk(8, 1, 'conflict')];
  const file: ChangedFile = { path: 'a', status: 'modified', userSaved: true, hunks };
  const offers = lensesOf(file, 9, false).map(({ line, verb = 'note' }) => `${line} ${verb}`);
  assert.deepEqual(offers, ['1 keep', '1 revert', '7 keep', '7 note', '0 note']);
  assert.deepEqual(lensesOf(file, 9, true), [{ line: 0, title: 'Save to review 2 changes' }]);
});

test('a digest ignores the byte order mark, carriage returns and one final line feed', () => {
  assert.equal(digestOf('\uFEFFa\r\nb\r\n\r\n'), createHash('sha256').update('a\nb\n').digest('hex'));
});

test('errors count only once all of them have been published since the last edit', () => {
  const [findings, old, fresh] = [new Findings(), {}, {}];
  assert.equal(findings.areCurrent([]), false);
  findings.published(0);
  assert.equal(findings.areCurrent([old]), true);
  findings.edited([old], 1000);
  assert.equal(findings.areCurrent([]), false);
  findings.published(1010);
  assert.equal(findings.areCurrent([fresh]), false);
  findings.published(1200);
  assert.equal(findings.areCurrent([old, fresh]), false);
  assert.equal(findings.areCurrent([fresh]), true);
});
