import { useEffect, useRef, useState } from 'preact/hooks';
import type { Hit } from '../../protocol.ts';
import { age, facts, pusher } from '../../shared/format.ts';
import { asYouType } from '../../shared/query.ts';
import { baseName, visible } from '../../view/text/plain.ts';
import { Empty, More, Select } from '../parts/controls.tsx';
import { Body, Header } from '../parts/Screen.tsx';
import { Problem } from '../parts/sheet.tsx';
import { complain } from '../parts/toast.tsx';
import { useAnswer } from '../parts/useAnswer.ts';
import { route, to, toChat } from '../route.ts';
import { link } from '../services.ts';

const pageSize = 30;
/** Safari allows only a few changes of the address in a second. */
const settleMs = 400;
const places = { here: 'This machine', archive: 'Archive' };

const remember = (words: string, archive: boolean) =>
  route.replace(to(['search'], { for: words, in: archive ? 'archive' : undefined }));

export function Search() {
  const [typed, setTyped] = useState(route.get('for') ?? '');
  const [place, setPlace] = useState(route.get('in') ?? 'here');
  const archive = place === 'archive';
  const [limit, setLimit] = useState(pageSize);
  const [indexed, setIndexed] = useState(0);
  const box = useRef<HTMLInputElement>(null);
  const query = asYouType(typed);
  useEffect(() => box.current?.focus(), []);
  useEffect(() => {
    const timer = setTimeout(() => route.path[0] === 'search' && remember(typed, archive), settleMs);
    return () => clearTimeout(timer);
  }, [typed, archive]);
  const { value: found, problem } = useAnswer(
    async () => (query ? { ...(await link.run('search', { query, all: true, archive, limit })), query } : undefined),
    [query, archive, limit, indexed],
  );
  const incomplete = found?.incomplete;
  useEffect(
    () => (incomplete ? link.on('threadls/indexing', ({ done }) => setIndexed(done)) : undefined),
    [incomplete],
  );
  const sessions = [...Map.groupBy(found?.hits ?? [], (hit) => hit.archived?.key ?? hit.sessionId)];
  return (
    <>
      <Header title="Search" />
      <Body label="Hits">
        <Problem text={problem} />
        {incomplete && <p class="facts">Some history is still being indexed.</p>}
        {!query && <Empty icon="search">Find anything that was said or done, by any agent, in any project.</Empty>}
        {found?.hits.length === 0 && <Empty icon="search">Nothing was found.</Empty>}
        <div onClick={() => remember(typed, archive)}>
          {sessions.map(([session, hits]) => (
            <Hits key={session} hits={hits} query={found?.query} />
          ))}
        </div>
        {found?.nextCursor && <More onClick={() => setLimit(limit + pageSize)}>Show more hits</More>}
      </Body>
      <search class="bar">
        <input
          ref={box}
          type="search"
          aria-label="Search"
          placeholder='Words, or "a phrase"'
          autocapitalize="off"
          value={typed}
          onInput={({ currentTarget }) => {
            setTyped(currentTarget.value);
            setLimit(pageSize);
          }}
        />
        <Select label="Where" value={place} options={places} onChange={setPlace} />
      </search>
    </>
  );
}

function Hits({ hits, query }: { hits: Hit[]; query: string | undefined }) {
  return (
    <div class="group hits">
      <h2 class="title">{hits[0]?.title}</h2>
      <ul>
        {hits.map((hit) => {
          const { sessionId, seq, kind, excerpt, at, rewound, cwd, agent, archived } = hit;
          const about = facts(
            kind,
            rewound && 'rewound',
            baseName(archived?.project ?? cwd),
            agent,
            pusher(hit),
            age(at),
          );
          const content = (
            <span>
              {visible(excerpt)}
              <small class="facts">{visible(about)}</small>
            </span>
          );
          return (
            <li key={seq}>
              {archived ? (
                <button type="button" class="row" onClick={() => void pull(archived.key, seq, query).catch(complain)}>
                  {content}
                </button>
              ) : (
                <a class="row" href={toChat(sessionId, { at: seq, query })}>
                  {content}
                </a>
              )}
            </li>
          );
        })}
      </ul>
    </div>
  );
}

/** Brings a session of the archive here, and opens it at a hit. */
async function pull(key: number, at: number, query: string | undefined): Promise<void> {
  const { session } = await link.run('pullArchive', { key });
  route.go(toChat(session.id, { at, query }));
}
