import type { Failure, FailureCode } from '../../protocol.ts';
import type { ViewCommand } from '../../shared/messages.ts';
import { tell } from '../host.ts';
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

/** What can be done about the failure of the last turn. */
export function Remedies({ failure }: { failure: Failure }) {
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
