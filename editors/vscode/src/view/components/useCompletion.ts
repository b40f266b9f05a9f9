import { useEffect, useState } from 'preact/hooks';
import type { Completion } from '../../protocol.ts';
import { wordAt } from '../../shared/mention.ts';
import { call } from '../host.ts';

const most = 30;

export interface Completing {
  word: string;
  items: Completion[];
  index: number;
  move: (by: number) => void;
  dismiss: () => void;
}

/** Offers to finish the `@file` or `/command` before the caret. */
export function useCompletion(text: string, caret: number | undefined): Completing | undefined {
  const word = caret === undefined ? undefined : wordAt(text, caret);
  const [offer, setOffer] = useState<{ items: Completion[]; index: number }>();

  useEffect(() => {
    let current = true;
    const offered = (items: Completion[]) => current && setOffer({ items: items.slice(0, most), index: 0 });
    // A failure only means that nothing is offered. Sending will say what is wrong.
    (word ? call('complete', word) : Promise.resolve([])).then(offered, () => offered([]));
    return () => {
      current = false;
    };
  }, [word]);

  // The last offer stays until the next comes, so that the list does not flicker.
  if (!word || !offer?.items.length) return undefined;
  const { items, index } = offer;
  return {
    word,
    items,
    index,
    move: (by) => setOffer({ items, index: (index + by + items.length) % items.length }),
    dismiss: () => setOffer(undefined),
  };
}
