// What the server's inventory and its errors say, as rows and places.

import type { Location, Part, PartStatus } from '../protocol.ts';
import { facts, literal, sentence } from '../shared/format.ts';

/** Finds the FILE:LINE: with which the server locates a fault in something that a person wrote. */
export function faultIn(message: string): Location | undefined {
  const [, path, line] = /(?:^|\s)((?:[A-Za-z]:)?[\\/][^:\n]*\.(?:toml|md)):(\d+):/.exec(message) ?? [];
  return path ? { path, line: Number(line) } : undefined;
}

/** Where to look at a part: at its fault, if it has one. What threadls ships has no place. */
export function placeOf({ file, reason = '' }: Part): Location | undefined {
  return faultIn(reason) ?? (file ? { path: file } : undefined);
}

/** Leaves out the folders of a fault's file, which would fill a row, and all of a file that is inside threadls. */
export function brief(message: string): string {
  const path = faultIn(message)?.path;
  return path
    ? message.replace(path, () => path.replace(/.*[\\/]/, ''))
    : sentence(message.replace(/^[\w-]+\.toml:\d+: /, ''));
}

const icons: Partial<Record<PartStatus, string>> = { loaded: 'check', skipped: 'circle-slash', failed: 'error' };

/** A row of a quick pick. A project that is not trusted may have chosen the words. */
export function describePart({ name, description, status, reason, extension }: Part) {
  return {
    label: `$(${icons[status] ?? 'question'}) ${literal(name)}`,
    description: literal(facts(status !== 'loaded' && status, extension && `from ${extension}`, description)),
    detail: reason && literal(brief(reason)),
  };
}
