import type { Session } from '../../protocol.ts';
import { type Discovery, type Draft, emptyDraft, type News, type Setup } from '../../shared/messages.ts';
import { type Transcript, transcriptOf, withPage, withUpdates } from './transcript.ts';

export interface State {
  /** Neither this nor `session` is set until the host has spoken. */
  setup?: Setup;
  discovery?: Discovery;
  session?: Session;
  transcript: Transcript;
  /** The event at which a search opened the session. */
  foundSeq?: number;
  /** The user is at the end of the transcript, and stays there as it grows. */
  following: boolean;
  /** Grows each time that the transcript is replaced. */
  opening: number;
  draft: Draft;
  /** What the draft is saved under. */
  draftOwner?: string;
  /** Grows each time that the prompt box should take the focus. */
  focusing: number;
  problem?: string;
}

export type Action =
  | News
  | { type: 'edited'; change: Partial<Draft> }
  | { type: 'pasted'; image: string }
  | { type: 'sent'; draft: Draft }
  | { type: 'following'; following: boolean };

const nothing = transcriptOf({ events: [] }, 0);

export const initialState: State = { transcript: nothing, following: true, opening: 0, draft: emptyDraft, focusing: 0 };

export function reduce(state: State, action: Action): State {
  const { transcript, draft } = state;
  switch (action.type) {
    case 'blank':
      return { ...state, setup: action.setup, session: undefined, transcript: nothing, problem: undefined };
    case 'discovery':
      return { ...state, discovery: action.discovery };
    case 'opened':
      return {
        ...state,
        setup: undefined,
        session: action.session,
        transcript: transcriptOf(action.page, action.session.lastSeq),
        foundSeq: action.atSeq,
        following: !action.atSeq,
        opening: state.opening + 1,
        problem: undefined,
      };
    case 'session':
      return { ...state, session: action.session };
    case 'page':
      return action.replace
        ? { ...state, transcript: { ...transcript, events: action.page.events }, foundSeq: undefined, following: true }
        : { ...state, transcript: withPage(transcript, action.page) };
    case 'updates':
      return { ...state, transcript: withUpdates(transcript, action.updates, state.following) };
    case 'following':
      return action.following === state.following ? state : { ...state, following: action.following };

    case 'draft':
      // For the same owner, what is in the box is newer than what was saved.
      return action.owner === state.draftOwner
        ? state
        : { ...state, draftOwner: action.owner, draft: action.draft ?? draft };
    case 'edited':
      return { ...state, draft: { ...draft, ...action.change } };
    case 'pasted':
      return { ...state, draft: { ...draft, images: [...new Set([...draft.images, action.image])] } };
    case 'compose':
      return { ...state, draft: { ...draft, text: draft.text + (/\S$/.test(draft.text) ? ' ' : '') + action.text } };
    case 'sent':
      return { ...state, draft: without(draft, action.draft), problem: undefined };
    case 'focus':
      return { ...state, focusing: state.focusing + 1 };
    case 'problem':
      return { ...state, problem: action.message };
  }
}

/** A draft is kept until the server has it, and the user may have typed on meanwhile. */
function without(draft: Draft, sent: Draft): Draft {
  return {
    text: draft.text.startsWith(sent.text) ? draft.text.slice(sent.text.length) : draft.text,
    images: draft.images.filter((image) => !sent.images.includes(image)),
  };
}
