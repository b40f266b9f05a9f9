import { useContext } from 'preact/hooks';
import type { Failure, FailureCode, Session } from '../../protocol.ts';
import { isResumable } from '../../shared/format.ts';
import type { ViewCommand } from '../../shared/messages.ts';
import { tell } from '../host.ts';
import type { Item, Prompt } from '../state/items.ts';
import { Dispatch } from './context.ts';
import { CommandButton } from './controls.tsx';

const elsewhere = ['continueElsewhere', 'Continue on another agent…'] as const;

const remedies: Partial<Record<FailureCode, readonly [ViewCommand, string]>> = {
  OUT_OF_QUOTA: elsewhere,
  LOGGED_OUT: elsewhere,
  AGENT_UNAVAILABLE: elsewhere,
  UNREACHABLE: elsewhere,
  CONTEXT_FULL: ['compact', 'Compact the context'],
  MODEL_ERROR: ['selectModel', 'Choose another model…'],
};

/** What can be done about a last turn that did not do its work. */
export function Remedies({ session, items }: { session: Session; items: Item[] }) {
  const last = items.at(-1);
  const failure = last?.kind === 'end' ? last.end.error : undefined;
  if (failure?.code === 'HOOK_FAILED') return <Unsent prompt={items.findLast((item) => item.kind === 'prompt')} />;
  if (!isResumable(session)) return failure ? <AgentRemedies failure={failure} /> : null;
  return (
    <div class="buttons">
      <CommandButton primary command="resumeWorkflow">
        Resume the workflow
      </CommandButton>
    </div>
  );
}

/** The agent never got the prompt, so it has nothing to continue. */
function Unsent({ prompt }: { prompt: Prompt | undefined }) {
  const dispatch = useContext(Dispatch);
  const edit = (text: string) => {
    dispatch({ type: 'compose', text });
    dispatch({ type: 'focus' });
  };
  return (
    <div class="buttons">
      {prompt && !prompt.blobId && (
        <button type="button" class="button primary" onClick={() => edit(prompt.text)}>
          Edit the prompt
        </button>
      )}
      <CommandButton command="showInventory">Show the hooks…</CommandButton>
    </div>
  );
}

function AgentRemedies({ failure }: { failure: Failure }) {
  const remedy = remedies[failure.code];
  const retry = () => tell('send', { text: 'Continue.', images: [] }, crypto.randomUUID());
  return (
    <div class="buttons">
      {remedy && (
        <CommandButton primary command={remedy[0]}>
          {remedy[1]}
        </CommandButton>
      )}
      <button type="button" class="button" onClick={retry}>
        {remedy ? 'Continue here' : 'Continue'}
      </button>
    </div>
  );
}
