import type { Step, StepStatus } from '../../protocol.ts';
import { Icon } from './controls.tsx';

const looks: Partial<Record<StepStatus, [icon: string, label: string]>> = {
  completed: ['pass-filled', 'Done'],
  inProgress: ['record', 'In progress'],
  failed: ['error', 'Failed'],
};

/** The agent's to-do list, or the steps of a workflow. */
export function Steps({ steps }: { steps: Step[] }) {
  return (
    <ul class="card steps" aria-label="Plan">
      {steps.map(({ text, status }, i) => {
        const [icon, label] = looks[status] ?? ['circle-large', 'To do'];
        return (
          <li key={i} data-status={status}>
            <Icon name={icon} />
            <span class="spoken">{label}: </span>
            {text}
          </li>
        );
      })}
    </ul>
  );
}
