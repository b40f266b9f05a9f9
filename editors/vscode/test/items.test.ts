import assert from 'node:assert/strict';
import { test } from 'node:test';
import type { SessionEvent } from '../src/shared/events.ts';
import { type Call, itemsOf } from '../src/view/state/items.ts';
import type { Action } from '../src/view/state/state.ts';
import { after, answer, call, delta, event, opened, result, updates, usage } from './events.ts';

function items(...actions: Action[]) {
  const { transcript, foundSeq } = after(...actions);
  return itemsOf(transcript, foundSeq);
}

const texts = (...actions: Action[]) => items(...actions).map((item) => ('text' in item ? item.text : item.kind));
const firstCall = (...actions: Action[]) => items(...actions)[0] as Call;

test('live text becomes its message in place', () => {
  const streamed = [opened([]), updates(delta('m', 0, 'Hel🌹'), delta('m', 5, 'lo'))];
  assert.deepEqual(texts(...streamed), ['Hel🌹lo']);
  const ended = items(...streamed, updates(answer(1, 'Hello', 'm')));
  assert.deepEqual(
    ended.map(({ key }) => key),
    items(...streamed).map(({ key }) => key),
  );
});

test('text that a new subscription repeats is shown once', () => {
  assert.deepEqual(texts(opened([]), updates(delta('m', 0, 'one two'), delta('m', 0, 'one two three'))), [
    'one two three',
  ]);
  assert.deepEqual(texts(opened([answer(1, 'whole', 'm')]), updates(delta('m', 0, 'who'))), ['whole']);
});

test('a late subscriber sees that the start is missing', () => {
  assert.deepEqual(texts(opened([]), updates(delta('m', 70_000, 'the'), delta('m', 70_003, ' end'))), ['…the end']);
});

test('text that was discarded, or lost in a crash, goes', () => {
  const discarded = event(1, 'message.completed', { itemId: 'a', role: 'assistant', text: 'x', discarded: true });
  const end = event(2, 'turn.completed', { status: 'failed', usage });
  assert.deepEqual(texts(opened([]), updates(delta('a', 0, 'x'), discarded, delta('b', 0, 'y'), end)), ['end']);
});

test('an answer that was seen whole stays whole, though its event is cut', () => {
  const blob = { id: 'b', size: 9, field: 'text' };
  const cut = event(1, 'message.completed', { itemId: 'm', role: 'assistant', text: 'long', blob });
  assert.deepEqual(texts(opened([]), updates(delta('m', 0, 'long 🌹'), cut)), ['long 🌹']);
  assert.partialDeepStrictEqual(items(opened([]), updates(delta('m', 0, 'long'), cut)), [
    { text: 'long', blobId: 'b' },
  ]);
});

test('a call waits, runs from its approval on, and ends', () => {
  const approval = { approvalId: 'a', callId: 'c', title: 'Run' };
  const events = [
    call(1, 'c'),
    event(2, 'approval.requested', { ...approval, kind: 'tool' }),
    event(3, 'approval.resolved', { ...approval, decision: 'allow', by: 'user' }),
    result(4, 'c'),
  ];
  const phases = [1, 2, 3, 4].map((count) => firstCall(opened(events.slice(0, count))).phase);
  assert.deepEqual(phases, ['running', 'waiting', 'running', 'ended']);
  assert.equal(firstCall(opened(events)).since, events[2]?.at);
});

test('an answered question takes the place of the call that asked it', () => {
  const approval = { approvalId: 'a', callId: 'c', title: 'Which?' };
  const asked = event(2, 'approval.requested', { ...approval, kind: 'question' });
  const resolved = event(3, 'approval.resolved', { ...approval, decision: 'allow', by: 'user' });
  assert.deepEqual(texts(opened([call(1, 'c'), asked, resolved, result(4, 'c')])), ['exchange']);
});

test('a call whose end may lie after the range is not shown as running', () => {
  assert.equal(firstCall(opened([call(1, 'c')], 900, 1)).phase, 'beyond');
});

test('only the end of a flood of output is kept', () => {
  const flood = Array.from({ length: 1000 }, (_, i) => delta('c', i * 1000, `${i}`.padStart(1000), 'toolOutput'));
  const { liveOutput = '' } = firstCall(opened([call(1, 'c')]), updates(...flood));
  assert.ok(liveOutput.length < 20_000 && liveOutput.endsWith('999'));
});

test('a subagent’s steps go under its call, or stand alone if that is out of range', () => {
  const events = [call(1, 'agent'), call(2, 'step', 'agent'), result(3, 'step')];
  assert.partialDeepStrictEqual(items(opened(events, 3, 3)), [{ children: [{ phase: 'ended', found: true }] }]);
  assert.equal(firstCall(opened(events.slice(1))).started.data.callId, 'step');
});

test('a turn has one plan, with its latest steps', () => {
  const plan = (seq: number, status: string) => event(seq, 'plan.updated', { steps: [{ text: 'Test', status }] });
  const events = [plan(1, 'pending'), answer(2), plan(3, 'completed')];
  assert.deepEqual(texts(opened(events)), ['plan', 'answer 2']);
  assert.partialDeepStrictEqual(items(opened(events))[0], { steps: [{ status: 'completed' }] });
});

test('unknown events, unknown live text and notes to the agent are passed over', () => {
  const unknown = { ...answer(1), type: 'weather.changed', data: {} } as unknown as SessionEvent;
  const note = event(2, 'message.completed', { itemId: 'n', role: 'developer', text: 'scaffolding' });
  assert.deepEqual(texts(opened([]), updates(unknown, note, delta('x', 0, 'hum', 'audio'), answer(3))), ['answer 3']);
});
