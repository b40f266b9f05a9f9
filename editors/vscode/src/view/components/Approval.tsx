import { useContext, useState } from 'preact/hooks';
import type { ApprovalKind, ApprovalRequested } from '../../protocol.ts';
import { type Answer, answersTo } from '../../shared/approval.ts';
import { blobOf, diffOf } from '../../shared/blobs.ts';
import { tell } from '../host.ts';
import { baseName, visible } from '../text/plain.ts';
import { Dispatch } from './context.ts';
import { Icon, IconButton, Rest } from './controls.tsx';
import { DiffView } from './DiffView.tsx';
import { Markdown } from './Markdown.tsx';
import { Questions } from './Questions.tsx';

/** What the agent waits for. It never takes the focus, so that no key meant for a prompt can answer it. */
export function Approval({ approval, more }: { approval: ApprovalRequested; more: number }) {
  const dispatch = useContext(Dispatch);
  const { approvalId, kind, title, questions, childId } = approval;
  const endsInNote = title.endsWith(')'); // Only the title names a denied file in reach, or another folder.
  const decide = ({ decision, mode }: Pick<Answer, 'decision' | 'mode'>, reason?: string) => {
    tell('approve', { approvalId, decision, mode, reason });
    dispatch({ type: 'focus' });
  };
  const answer = (answers: Record<string, string[]>) => {
    tell('answer', { approvalId, answers });
    dispatch({ type: 'focus' });
  };
  return (
    <section class="card approval" aria-label="Approval" data-kind={kind}>
      <header>
        <Icon name={kind === 'question' ? 'question' : 'bell-dot'} />
        <h2 class={endsInNote ? 'whole' : undefined}>{questions ? 'The agent asks' : visible(title)}</h2>
        {more > 0 && <span class="facts">{more} more</span>}
        {childId && (
          <IconButton
            icon="type-hierarchy-sub"
            label="Open the session that asks"
            onClick={() => tell('act', 'openRelative', childId)}
          />
        )}
      </header>
      {questions ? (
        <Questions questions={questions} onAnswer={answer} onSkip={() => decide({ decision: 'deny' })} />
      ) : (
        <>
          <Subject approval={approval} />
          <Decisions approval={approval} decide={decide} />
        </>
      )}
    </section>
  );
}

function Subject({ approval }: { approval: ApprovalRequested }) {
  const { kind, title, reason, unsaved = [] } = approval;
  const diff = diffOf(approval);
  const inTitle = kind !== 'confirm' && title.length < 40 && title.endsWith(` ${approval.detail ?? ''}`);
  const detail = inTitle ? undefined : approval.detail;
  if (!detail && !diff && !reason && unsaved.length === 0) return null;
  return (
    <div class="subject" tabIndex={0} role="group" aria-label="What is asked">
      {unsaved.length > 0 && (
        <p class="caution">
          <Icon name="warning" /> You have unsaved changes in {unsaved.map(baseName).join(', ')}.
        </p>
      )}
      {reason && <p>{reason}</p>}
      {detail && (kind === 'plan' ? <Markdown text={detail} /> : <pre class="input">{visible(detail)}</pre>)}
      <Rest blobId={blobOf(approval, 'detail')} />
      {diff && <DiffView source={diff} lines={200} />}
    </div>
  );
}

const invitations: Partial<Record<ApprovalKind, string>> = {
  plan: 'Or say what to change',
  confirm: 'A note to go with your answer',
};

interface DecisionsProps {
  approval: ApprovalRequested;
  decide: (answer: Pick<Answer, 'decision' | 'mode'>, reason?: string) => void;
}

function Decisions({ approval, decide }: DecisionsProps) {
  const [reason, setReason] = useState('');
  const label = invitations[approval.kind] ?? 'Or deny, and say what to do instead';
  // A hook or a workflow gets the words with either answer, so they do not choose one.
  const withEither = approval.kind === 'confirm';
  const choose = (answer: Answer) => (click: MouseEvent) => {
    // The second half of a double click would answer the next approval, unread.
    if (click.detail < 2) decide(answer, ((withEither || answer.decision === 'deny') && reason.trim()) || undefined);
  };
  const denyWithReason = (event: Event) => {
    event.preventDefault();
    if (reason.trim() && !withEither) decide({ decision: 'deny' }, reason.trim());
  };
  return (
    <form class="decisions" onSubmit={denyWithReason}>
      <div class="buttons">
        {answersTo(approval).map((answer, i) => (
          <button
            type="button"
            key={i}
            class={i === 0 ? 'button primary' : 'button'}
            title={answer.hint}
            onClick={choose(answer)}
          >
            {answer.label}
          </button>
        ))}
      </div>
      {approval.kind !== 'trust' && (
        <input
          type="text"
          placeholder={label}
          aria-label={label}
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
      )}
    </form>
  );
}
