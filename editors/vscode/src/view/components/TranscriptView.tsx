import { useContext, useRef } from 'preact/hooks';
import type { Session } from '../../protocol.ts';
import { attempt, tell } from '../host.ts';
import type { Item } from '../state/items.ts';
import { firstSeq, hasNewer, hasOlder, lastSeq, type Transcript } from '../state/transcript.ts';
import { Dispatch } from './context.ts';
import { Icon, IconButton, LinkButton } from './controls.tsx';
import { ItemView } from './ItemView.tsx';
import { Remedies } from './Remedies.tsx';
import { useScroll } from './useScroll.ts';

interface Props {
  session: Session;
  transcript: Transcript;
  items: Item[];
  following: boolean;
}

export function TranscriptView({ session, transcript, items, following }: Props) {
  const dispatch = useContext(Dispatch);
  const loading = useRef(false);
  const [older, newer] = [hasOlder(transcript), hasNewer(transcript)];

  async function extend(end: 'top' | 'bottom') {
    if (loading.current || !(end === 'top' ? older : newer)) return;
    loading.current = true;
    await attempt('load', end === 'top' ? { beforeSeq: firstSeq(transcript) } : { afterSeq: lastSeq(transcript) });
    loading.current = false;
  }

  const scroller = useScroll({
    following,
    complete: !newer,
    onFollowing: (now) => dispatch({ type: 'following', following: now }),
    onApproach: (end) => void extend(end),
  });
  const toEnd = () => (newer ? tell('load', 'newest') : dispatch({ type: 'following', following: true }));

  return (
    <main>
      <div class="transcript" ref={scroller} role="log" aria-live="off" aria-label="Transcript" tabIndex={0}>
        <div class="items">
          {older && <LinkButton onClick={() => void extend('top')}>Show earlier</LinkButton>}
          {items.map((item) => (
            <ItemView key={item.key} item={item} />
          ))}
          {!newer && !session.turnId && <Remedies session={session} items={items} />}
          {newer && <LinkButton onClick={() => void extend('bottom')}>Show later</LinkButton>}
          {!newer && session.status === 'running' && (
            <div class="remark">
              <Icon name="loading~spin" /> Working…
            </div>
          )}
        </div>
      </div>
      {!following && (
        <div class="to-end">
          <IconButton icon="arrow-down" label="Go to the end" onClick={toEnd} />
        </div>
      )}
    </main>
  );
}
