import type { Session } from '../protocol.ts';

/** The most recently active first. Those at work go on top by age, or they would trade places with each event. */
export function inListOrder(sessions: Iterable<Session>): Session[] {
  const time = ({ turnId, createdAt, updatedAt }: Session) => Date.parse(turnId ? createdAt : updatedAt);
  return [...sessions].sort((a, b) => Number(!!b.turnId) - Number(!!a.turnId) || time(b) - time(a));
}
