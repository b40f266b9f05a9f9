import type { ApprovalRequested, Decision, Mode } from '../protocol.ts';
import { describeRule } from './format.ts';

export interface Answer {
  label: string;
  hint?: string;
  decision: Decision;
  mode?: Mode;
}

/** The ways to answer an approval that is not a question, the usual one first. */
export function answersTo({ kind, rules = [] }: ApprovalRequested): Answer[] {
  if (kind === 'plan') {
    return [
      { label: 'Accept', hint: 'Ask before each edit', decision: 'allow', mode: 'ask' },
      { label: 'Accept and allow edits', hint: 'Edit the workspace unasked', decision: 'allow', mode: 'edits' },
      { label: 'Reject', decision: 'deny' },
    ];
  }
  if (kind === 'confirm') {
    return [
      { label: 'Approve', decision: 'allow' },
      { label: 'Decline', decision: 'deny' },
    ];
  }
  const hint = `From now on, allow ${rules.map(describeRule).join(', ')}`;
  const lasting: Answer[] = [
    { label: 'Allow for session', hint, decision: 'allowSession' },
    { label: 'Allow for project', hint, decision: 'allowProject' },
  ];
  return [
    { label: 'Allow', decision: 'allow' },
    ...(rules.length > 0 ? lasting : []),
    { label: 'Deny', decision: 'deny' },
  ];
}
