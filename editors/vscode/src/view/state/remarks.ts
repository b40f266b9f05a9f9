import type { SessionEvent } from '../../shared/events.ts';
import { facts, modes, plural, sentence } from '../../shared/format.ts';

/** One line about something that happened beside the conversation. */
export interface Remark {
  kind: 'remark';
  icon: string;
  text: string;
}

const remark = (icon: string, text: string): Remark => ({ kind: 'remark', icon, text });

/** Returns nothing for an event that is of no interest to a reader, or of an unknown type. */
export function remarkOn({ type, data }: SessionEvent): Remark | undefined {
  switch (type) {
    case 'turn.started':
      return remark('debug-continue', 'The agent goes on by itself');
    case 'session.configured':
      return remark(
        'settings',
        `Now ${facts(data.agent, data.model, data.effort, data.mode && (modes[data.mode]?.label ?? data.mode))}`,
      );
    case 'session.forked':
      return remark('repo-forked', 'Forked here');
    case 'session.rewound':
      return remark('discard', 'Rewound to here');
    case 'agent.bound': {
      if (!data.report) return undefined;
      const { prompts, answers, toolCalls } = data.report;
      const carried = [plural(prompts, 'prompt'), plural(answers, 'answer'), plural(toolCalls, 'tool call')];
      return remark('arrow-swap', `Handed over to ${data.agent}: ${carried.join(', ')}`);
    }
    case 'agent.retrying':
      return remark('sync', `Retry ${data.attempt}: ${data.cause.message}`);
    case 'context.compacted':
      return remark('fold', 'The agent compacted its context');
    case 'notice':
      return remark('info', sentence(data.text));
    default:
      return undefined;
  }
}
