import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { digestOf, Findings } from '../src/host/diagnostics/findings.ts';
import { hunkAt, inWords, lensesOf, linesOf } from '../src/host/review/hunks.ts';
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
  assert.deepEqual(texts(events), [
    '2 files changed · 1 more not by the agent',
    'No checkpoint before this turn: too slow',
  ]);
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

test('lenses offer only what can be done, and say whose a hunk is', () => {
  const hunks = [hunk(2, 1), hunk(4, 1, 'kept'), hunk(6, 1, 'reverted'), hunk(8, 1, 'conflict'), hunk(9, 1, 'other')];
  const file: ChangedFile = { path: 'a', status: 'modified', userSaved: true, hunks };
  const offers = lensesOf(file, 9, false).map(({ line, title }) => `${line} ${title.replace(/.*\u00a0/, '')}`);
  assert.deepEqual(offers, [
    ...['1 Keep', '1 Revert', '1 Comment'],
    ...['7 Keep', '7 Revert…', '7 Comment', '7 Changed since'],
    ...['8 Not the agent’s', '8 Keep', '8 Revert…'],
  ]);
  assert.deepEqual(lensesOf(file, 9, true), [{ line: 0, title: 'Save to review 3 changes' }]);
});

const chmod: Hunk = { ...hunk(1, 0), id: 'mode', removed: 0, diff: 'mode 644 → 755\n' };

test('on a line with several hunks, the agent’s change of its text is meant', () => {
  const hunks = [{ ...hunk(1, 0, 'other'), id: 'other' }, chmod, hunk(1, 1), hunk(3, 1, 'kept')];
  const file: ChangedFile = { path: 'a', status: 'modified', hunks };
  assert.equal(hunkAt(file, 0, 9)?.id, 'h1');
  assert.equal(hunkAt(file, 2, 9), undefined);
});

test('a change that has no lines is put into words', () => {
  const told = (file: Partial<ChangedFile>, one: Hunk) =>
    Object.values(inWords({ path: 'b', status: 'modified', hunks: [one], ...file }, one) ?? {});
  const none = { ...hunk(1, 0), removed: 0 };
  assert.deepEqual(told({}, chmod), ['permissions', 'Mode 644', 'Mode 755']);
  assert.deepEqual(told({ status: 'renamed', oldPath: 'a' }, hunk(1, 3)), ['renamed', 'a', 'b']);
  assert.deepEqual(told({ binary: true }, none), ['binary', '', 'This binary file was modified.']);
  assert.deepEqual(told({ status: 'added' }, none), ['empty', '', 'This empty file was added.']);
  assert.deepEqual(told({ status: 'added' }, hunk(1, 3)), []); // The reply had no room for its diff.
});

test('a discard offers its undo until that is done', () => {
  const removed = event(1, 'worktree.removed', { cwd: '/w', undoId: 'u' });
  assert.partialDeepStrictEqual(items([removed]), [{ command: 'undo', id: 'u' }]);
  const restored = event(2, 'worktree.created', { path: '/t', origin: '/w', base: 'b', undoes: 'u' });
  assert.ok(items([removed, restored]).every((item) => item.kind === 'remark' && !item.command));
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
