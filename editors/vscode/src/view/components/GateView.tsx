import { useState } from 'preact/hooks';
import { facts } from '../../shared/format.ts';
import type { Gate } from '../state/items.ts';
import { cleanOutput } from '../text/plain.ts';
import { Icon, Rest } from './controls.tsx';

const looks: Partial<Record<string, [icon: string, status: string]>> = {
  running: ['loading~spin', 'running'],
  passed: ['check', 'ok'],
  failed: ['error', 'error'],
};

/** A check of a turn's changes. Its output is in sight unless it has passed. */
export function GateView({ gate: { name, verdict, result, blobId } }: { gate: Gate }) {
  const [chosen, setOpen] = useState<boolean>();
  const open = chosen ?? verdict !== 'passed';
  const [icon, status] = looks[verdict] ?? ['question', 'unknown'];
  return (
    <section class="card call" data-status={status} aria-label={`Verify ${name}`}>
      <button type="button" class="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="beaker" />
        <span class="title">Verify {name}</span>
        <span class="facts">{facts(verdict, result?.baseline && 'before the turn', result?.known && 'as before')}</span>
        <span class="status">
          <Icon name={icon} />
        </span>
      </button>
      {open && result?.output && (
        <div class="output" tabIndex={0} role="group" aria-label="Output">
          <pre>{cleanOutput(result.output)}</pre>
        </div>
      )}
      {open && <Rest blobId={blobId} />}
    </section>
  );
}
