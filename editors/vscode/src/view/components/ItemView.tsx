import { memo } from 'preact/compat';
import { useState } from 'preact/hooks';
import { cost, duration, facts, sentence, tokens } from '../../shared/format.ts';
import { tell } from '../host.ts';
import type { End, Exchange, Item, Prose } from '../state/items.ts';
import type { Remark } from '../state/remarks.ts';
import { CallCard } from './CallCard.tsx';
import { Icon, LinkButton, Rest } from './controls.tsx';
import { GateView } from './GateView.tsx';
import { Markdown } from './Markdown.tsx';
import { PromptView } from './PromptView.tsx';
import { Steps } from './Steps.tsx';

function sameFields({ item: a }: { item: Item }, { item: b }: { item: Item }): boolean {
  const [before, after] = [Object.values(a), Object.values(b)];
  return before.length === after.length && before.every((value, i) => value === after[i]);
}

export const ItemView = memo(
  ({ item }: { item: Item }) => (
    <div class={`item is-${item.kind}${item.found ? ' found' : ''}`}>
      <Content item={item} />
    </div>
  ),
  sameFields,
);

function Content({ item }: { item: Item }) {
  switch (item.kind) {
    case 'prompt':
      return <PromptView prompt={item} />;
    case 'answer':
      return (
        <article aria-label="Answer" aria-busy={item.live}>
          <Markdown text={item.text} live={item.live} />
          <Rest blobId={item.blobId} />
          {item.partial && <div class="remark">Cut short</div>}
        </article>
      );
    case 'thinking':
      return <Thinking thought={item} />;
    case 'call':
      return (
        <CallCard call={item}>
          {item.children?.map((child) => (
            <ItemView key={child.key} item={child} />
          ))}
        </CallCard>
      );
    case 'plan':
      return <Steps steps={item.steps} />;
    case 'exchange':
      return <ExchangeView exchange={item} />;
    case 'end':
      return <EndView item={item} />;
    case 'gate':
      return <GateView gate={item} />;
    case 'remark':
      return <RemarkView remark={item} />;
  }
}

const links = { undo: 'Undo', reviewChanges: 'Review', openRelative: 'Open' };

function RemarkView({ remark: { icon, text, command, id } }: { remark: Remark }) {
  return (
    <div class="remark">
      <Icon name={icon} />
      <span>
        {text}
        {command && id && (
          <>
            {' · '}
            <LinkButton onClick={() => tell('act', command, id)}>{links[command]}</LinkButton>
          </>
        )}
      </span>
    </div>
  );
}

function Thinking({ thought: { text, live, blobId, found } }: { thought: Prose }) {
  const [open, setOpen] = useState(!!found);
  const gist = (live ? text.slice(-300).trim().split('\n').at(-1) : text.slice(0, 300).trim().split('\n')[0]) ?? '';
  return (
    <>
      <button type="button" class="fold remark" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
        <span>{live ? 'Thinking…' : 'Thought'}</span>
        {!open && <span class="gist">{gist.replaceAll('**', '')}</span>}
      </button>
      {open && (
        <div class="thought">
          <Markdown text={text} live={live} />
          <Rest blobId={blobId} />
        </div>
      )}
    </>
  );
}

function ExchangeView({ exchange: { asked, resolved } }: { exchange: Exchange }) {
  const agreed = resolved.decision.startsWith('allow');
  const verdict =
    resolved.decision === 'cancelled'
      ? 'Not answered'
      : agreed
        ? asked.kind === 'confirm'
          ? 'Approved'
          : 'Accepted'
        : 'Declined';
  return (
    <div class="card padded">
      {asked.kind === 'plan' && <Markdown text={asked.detail ?? ''} />}
      {asked.questions?.map(({ id, text }) => (
        <p key={id}>
          {text} <strong>{resolved.answers?.[id]?.join(', ')}</strong>
        </p>
      ))}
      {!(agreed && asked.questions) && (
        <div class="remark">
          <Icon name={agreed ? 'check' : 'circle-slash'} />{' '}
          {facts((asked.kind === 'trust' || asked.kind === 'confirm') && asked.title, verdict, resolved.reason)}
        </div>
      )}
    </div>
  );
}

function EndView({ item: { end, tookMs = 0 } }: { item: End }) {
  if (end.error) {
    return (
      <div class="problem">
        <Icon name="error" />
        <Markdown text={sentence(end.error.message)} />
      </div>
    );
  }
  const { inputTokens, outputTokens, costUsd } = end.usage;
  const used = inputTokens + outputTokens;
  const done = end.status === 'completed';
  const doubt = end.verification && end.verification !== 'passed' && `verification ${end.verification}`;
  return (
    <div class="remark">
      <Icon name={done ? (doubt ? 'warning' : 'check') : 'debug-stop'} />
      {facts(
        done ? 'Done' : sentence(end.status),
        doubt,
        tookMs >= 1000 && duration(tookMs),
        used > 0 && tokens(used),
        !!costUsd && cost(costUsd),
      )}
    </div>
  );
}
