import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ToolKind, ToolStatus } from '../../protocol.ts';
import { blobOf, diffOf } from '../../shared/blobs.ts';
import { duration, facts, plural } from '../../shared/format.ts';
import { tell } from '../host.ts';
import type { Call, Item } from '../state/items.ts';
import { cleanOutput, describeInput, visible } from '../text/plain.ts';
import { FileLink, Icon, LinkButton, Rest } from './controls.tsx';
import { DiffView } from './DiffView.tsx';

/** How many lines of output a folded card shows while its call runs, or after it has failed. */
const glimpseLines = 5;

const kindIcons: Partial<Record<ToolKind, string>> = {
  read: 'file',
  edit: 'edit',
  execute: 'terminal',
  search: 'search',
  fetch: 'globe',
  agent: 'hubot',
};

const looks: Partial<Record<Call['phase'] | ToolStatus, [icon: string, label: string]>> = {
  waiting: ['bell-dot', 'Waiting for you'],
  running: ['loading~spin', 'Running'],
  background: ['loading~spin', 'In the background'],
  beyond: ['ellipsis', 'Ends later'],
  ok: ['check', 'Succeeded'],
  error: ['error', 'Failed'],
  denied: ['circle-slash', 'Denied'],
  interrupted: ['debug-stop', 'Interrupted'],
};

const hasFound = (item: Item): boolean => !!item.found || (item.kind === 'call' && !!item.children?.some(hasFound));

/** A tool call. Its children are what a subagent did. */
export function CallCard({ call, children }: { call: Call; children: ComponentChildren }) {
  const [open, setOpen] = useState(() => hasFound(call));
  const { kind, title } = call.started.data;
  const { childId } = call;
  const result = call.completed?.data;
  const status = result?.status ?? call.phase;
  const [icon, label] = looks[status] ?? ['question', 'Outcome unknown'];
  const diff = (result && diffOf(result)) ?? (open && call.asked ? diffOf(call.asked) : undefined);
  const took = useDuration(call);
  const ran = ['running', 'background', 'ok', 'error'].includes(status);
  const steps = call.children?.filter((child) => child.kind === 'call').length;

  return (
    <section class="card call" data-status={status} aria-label={title}>
      <button
        type="button"
        class="fold"
        aria-expanded={open}
        title={facts(title, label)}
        onClick={() => setOpen(!open)}
      >
        <Icon name={kindIcons[kind] ?? 'tools'} />
        <span class="title">{visible(title)}</span>
        <span class="facts">
          {facts(
            !!steps && plural(steps, childId ? 'call' : 'step'),
            !!result?.exitCode && `exit ${result.exitCode}`,
            ran ? took : label,
          )}
        </span>
        <span class="status" role="img" aria-label={label}>
          <Icon name={icon} />
        </span>
      </button>
      {open && !childId && <Input call={call} />}
      {open && call.children && <div class="items nested">{children}</div>}
      {diff && <DiffView source={{ ...diff, approvalId: undefined }} lines={open ? 400 : 12} />}
      {open ? <Output call={call} /> : <Glimpse call={call} />}
      {childId && <LinkButton onClick={() => tell('act', 'openRelative', childId)}>Open its session</LinkButton>}
      {status === 'unknown' && <p class="remark">A crash left this open. It may or may not have had its effect.</p>}
    </section>
  );
}

/** How long a call has run, or nothing if that is too short to matter. */
function useDuration({ since, completed, phase }: Call): string | undefined {
  const [now, setNow] = useState(Date.now);
  const running = phase === 'running' || phase === 'background';
  useEffect(() => {
    if (!running) return undefined;
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [running]);

  const ms = (completed ? Date.parse(completed.at) : now) - Date.parse(since);
  return ms >= (completed ? 50 : 1000) ? duration(ms) : undefined;
}

function Input({ call }: { call: Call }) {
  const { data } = call.started;
  const hasDiff = call.completed?.data.diff ?? call.asked?.diff;
  const text = data.command ?? (hasDiff ? '' : describeInput(data.input));
  return (
    <>
      {text && <pre class="input">{visible(text)}</pre>}
      <Rest blobId={blobOf(data, data.command ? 'command' : 'input')} />
      {!hasDiff && data.locations.map((location) => <FileLink key={location.path} location={location} />)}
    </>
  );
}

function Output({ call: { completed, liveOutput, denial } }: { call: Call }) {
  const output = cleanOutput(denial ?? completed?.data.output ?? liveOutput ?? '');
  return (
    <>
      {output && (
        <div class={completed ? 'output' : 'output live'} tabIndex={0} role="group" aria-label="Output">
          <pre>{output}</pre>
        </div>
      )}
      <Rest blobId={completed && blobOf(completed.data, 'output')} />
    </>
  );
}

function Glimpse({ call: { completed, liveOutput, denial, children } }: { call: Call }) {
  const latest = children?.findLast((child) => child.kind === 'call')?.started.data.title;
  const text = completed
    ? (denial ?? (completed.data.status === 'error' ? completed.data.output : ''))
    : (liveOutput ?? latest);
  const lines = cleanOutput(text?.slice(-2000) ?? '')
    .split('\n')
    .slice(-glimpseLines)
    .join('\n');
  return lines ? <pre class="glimpse">{lines}</pre> : null;
}
