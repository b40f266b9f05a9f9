import { createContext } from 'preact';
import type { Action } from '../state/state.ts';

export const Dispatch = createContext<(action: Action) => void>(() => undefined);

/** The folder from which paths are shown. */
export const Cwd = createContext('');
