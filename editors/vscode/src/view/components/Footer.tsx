// A session's settings, inside the prompt box, and its totals below that.

import type { Session } from '../../protocol.ts';
import { contextPercent, cost, facts, modes, tokens } from '../../shared/format.ts';
import type { Setup, ViewCommand } from '../../shared/messages.ts';
import { baseName } from '../text/plain.ts';
import { Icon, IconButton, run } from './controls.tsx';

function Chip({ command, name, value, icon }: { command: ViewCommand; name: string; value: string; icon?: string }) {
  return (
    <button
      type="button"
      class="chip"
      title={`${name}: ${value}`}
      aria-label={`${name}: ${value}`}
      onClick={run(command)}
    >
      {icon && <Icon name={icon} />}
      <span class="title">{value}</span>
    </button>
  );
}

export function Chips({ settings: { agent, model, effort, mode } }: { settings: Setup }) {
  const { label = mode ?? 'Default mode', icon = 'shield' } = modes[mode ?? ''] ?? {};
  return (
    <div class="chips">
      {agent && <Chip command="switchAgent" name="Agent" value={agent} icon="hubot" />}
      <Chip command="selectMode" name="Mode" value={label} icon={icon} />
      <Chip command="selectModel" name="Model" value={facts(model ?? 'Default model', effort)} />
    </div>
  );
}

export function Totals({ session, cwd }: { session: Session | undefined; cwd: string }) {
  if (!session) {
    return (
      <div class="totals">
        <Chip command="selectFolder" name="Folder" value={baseName(cwd)} icon="folder" />
      </div>
    );
  }
  const [percent, used, spent] = [contextPercent(session), session.context?.tokens, session.totals.usage.costUsd];
  const context = !!used && (percent ? `Context ${percent}% full` : `Context ${tokens(used)}`);
  return (
    <div class="totals">
      <span
        class="title"
        title={[cwd, used && `${tokens(used)} in the context`, spent && 'The cost is the agent’s own estimate.']
          .filter(Boolean)
          .join('\n')}
      >
        {facts(baseName(cwd), context, !!spent && cost(spent))}
      </span>
      <IconButton icon="ellipsis" label="More actions" onClick={run('sessionActions')} />
    </div>
  );
}
