import type { Location } from '../../protocol.ts';

/** The only addresses that a link in an agent's text may open. */
export const isWebAddress = (href: string) => /^(https?:\/\/|mailto:)/i.test(href);

/** Reads `a.go`, `a.go:3`, `a.go:3:7`, `a.go:3-9` or `a.go#L3`. Any other kind of address gives nothing. */
export function locationOf(target: string): Location | undefined {
  const [, path, line] = /^(?:file:\/\/)?(.+?)(?:(?::|#L)(\d+)(?:[-:C]L?\d+)*)?$/.exec(target) ?? [];
  if (!path || /^(#|[\\/]{2}|[a-z][a-z\d+.-]+:)/i.test(path)) return undefined;
  return line ? { path, line: Number(line) } : { path };
}

const usualEndings =
  /\.(c|cc|cpp|cs|css|ex|go|h|hpp|html|java|jsx?|json|kt|lua|md|mjs|mod|php|py|rb|rs|scss|sh|sql|swift|toml|tsx?|txt|vue|xml|ya?ml|zig)$/;

/** Reads a span of code as a file's name if it looks like one, unlike `os.path` or `a/b`. */
export function locationInCode(code: string): Location | undefined {
  const location = /^[\p{L}\p{N}_./\\@+:#-]+$/u.test(code) ? locationOf(code) : undefined;
  const likely = location && (usualEndings.test(location.path) || /[\\/][^\\/]*\.[a-z]\w*$/.test(location.path));
  return likely ? location : undefined;
}
