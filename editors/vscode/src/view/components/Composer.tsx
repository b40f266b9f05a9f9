import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Completion } from '../../protocol.ts';
import type { Draft, Setup } from '../../shared/messages.ts';
import { attempt, tell } from '../host.ts';
import type { State } from '../state/state.ts';
import { hasNewer } from '../state/transcript.ts';
import { Completions } from './Completions.tsx';
import { Dispatch } from './context.ts';
import { IconButton, run } from './controls.tsx';
import { DraftImages, takeImages } from './DraftImages.tsx';
import { Chips, Labels, RunChip, Totals } from './Footer.tsx';
import { useCompletion } from './useCompletion.ts';

const modifier = navigator.userAgent.includes('Mac') ? '⌘' : 'Ctrl';

/** The prompt box. */
export function Composer({ state, settings }: { state: State; settings: Setup }) {
  const { draft, session, discovery, transcript, focusing } = state;
  const dispatch = useContext(Dispatch);
  const box = useRef<HTMLTextAreaElement>(null);
  const [caret, setCaret] = useState<number>();
  const completing = useCompletion(draft.text, caret);
  const submit = useSubmit(state);
  const busy = !!session?.turnId;
  const empty = !draft.text.trim() && draft.images.length === 0;
  const found = discovery && 'agents' in discovery ? discovery : undefined;
  const agent =
    settings.agent ?? found?.agents.find(({ name, available }) => available && name === found.defaultAgent)?.name;

  useSavedDraft(state);
  useLayoutEffect(() => {
    // VS Code gives the view the focus. Taking it would close a quick pick that has opened since.
    const focus = () => box.current?.focus();
    if (document.hasFocus()) focus();
    else addEventListener('focus', focus, { once: true });
    return () => removeEventListener('focus', focus);
  }, [focusing]);

  function edited(element: HTMLTextAreaElement) {
    dispatch({ type: 'edited', change: { text: element.value } });
    setCaret(element.selectionStart);
  }

  function accept({ text }: Completion) {
    if (!box.current || !completing || caret === undefined) return;
    box.current.setRangeText(`${text} `, caret - completing.word.length, caret, 'end');
    edited(box.current);
  }

  function recall() {
    const last = transcript.events
      .filter((event) => event.type === 'turn.started')
      .findLast(({ data }) => data.origin === 'user');
    if (last) dispatch({ type: 'edited', change: { text: last.data.prompt } });
  }

  function actionFor({ key, shiftKey, ctrlKey, metaKey, altKey }: KeyboardEvent): (() => void) | undefined {
    if (shiftKey || altKey) return undefined;
    const item = completing?.items[completing.index];
    if (completing && item) {
      if (key === 'ArrowDown' || key === 'ArrowUp') return () => completing.move(key === 'ArrowDown' ? 1 : -1);
      if (key === 'Tab' || (key === 'Enter' && item.text !== completing.word)) return () => accept(item);
      if (key === 'Escape') return completing.dismiss;
    }
    if (key === 'Enter') return () => !empty && submit(busy && (ctrlKey || metaKey));
    if (key === 'Escape' && busy) return run('interrupt');
    return key === 'ArrowUp' && !draft.text ? recall : undefined;
  }

  function keyDown(event: KeyboardEvent) {
    const action = event.isComposing ? undefined : actionFor(event);
    if (!action) return;
    event.preventDefault();
    event.stopPropagation(); // VS Code would look for a key binding too.
    action();
  }

  return (
    <>
      <div class="composer">
        {completing && <Completions completing={completing} onAccept={accept} />}
        <DraftImages images={draft.images} />
        <textarea
          ref={box}
          rows={1}
          aria-label="Prompt"
          aria-autocomplete="list"
          aria-controls={completing && 'completions'}
          aria-activedescendant={completing && `completion-${completing.index}`}
          placeholder={busy ? `Enter queues, ${modifier}+Enter steers` : 'Ask, @file or /command'}
          value={draft.text}
          onInput={(event) => edited(event.currentTarget)}
          onKeyDown={keyDown}
          onKeyUp={(event) => caret !== undefined && setCaret(event.currentTarget.selectionStart)}
          onClick={() => setCaret(undefined)}
          onBlur={() => setCaret(undefined)}
          onPaste={(event) => takeImages(event, event.clipboardData, dispatch)}
          onDrop={(event) => takeImages(event, event.dataTransfer, dispatch)}
        />
        <div class="toolbar">
          {busy && session.workflow?.finished === false ? (
            <RunChip name={session.workflow.name} />
          ) : (
            <Chips settings={{ ...settings, agent }} />
          )}
          {busy && !empty && (
            <IconButton
              icon="reply"
              label={`Steer the running turn (${modifier}+Enter)`}
              onClick={() => submit(true)}
            />
          )}
          {busy && <IconButton icon="debug-stop" label="Interrupt (Esc)" onClick={run('interrupt')} />}
          {!(busy && empty) && (
            <IconButton
              primary
              icon="arrow-up"
              label={busy ? 'Queue (Enter)' : 'Send (Enter)'}
              disabled={empty}
              onClick={() => submit(false)}
            />
          )}
        </div>
      </div>
      <Totals session={session} cwd={settings.cwd} />
      {!!session?.labels?.length && <Labels labels={session.labels} />}
    </>
  );
}

function useSavedDraft({ draftOwner, draft: { text, images } }: State): void {
  useLayoutEffect(() => {
    if (draftOwner) tell('saveDraft', draftOwner, { text });
  }, [draftOwner, text]);
  useLayoutEffect(() => {
    if (draftOwner) tell('saveDraft', draftOwner, { images });
  }, [draftOwner, images]);
}

function useSubmit({ draft, transcript }: State): (steer: boolean) => void {
  const dispatch = useContext(Dispatch);
  const sending = useRef(false);
  // A draft that is sent again after a lost reply keeps its id, so the server runs it once.
  const last = useRef<{ draft: Draft; requestId: string } | null>(null);

  async function submit(steer: boolean) {
    if (sending.current) return;
    sending.current = true;
    if (last.current?.draft !== draft) last.current = { draft, requestId: crypto.randomUUID() };
    const taken = await (steer ? attempt('steer', draft.text) : attempt('send', draft, last.current.requestId));
    sending.current = false;
    if (!taken) return;
    dispatch({ type: 'sent', draft: steer ? { ...draft, images: [] } : draft });
    if (hasNewer(transcript)) tell('load', 'newest');
    else dispatch({ type: 'following', following: true });
  }
  return (steer) => void submit(steer);
}
