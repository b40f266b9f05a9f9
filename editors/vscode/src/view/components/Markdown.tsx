import DOMPurify from 'dompurify';
import { memo } from 'preact/compat';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { tell } from '../host.ts';
import { renderMarkdown } from '../text/markdown.ts';
import { type Piece, split } from '../text/split.ts';

// The renderer passes no HTML. This is the second wall, and the content security policy the third.
DOMPurify.setConfig({
  ALLOWED_TAGS:
    'a blockquote br button code div em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul'.split(
      ' ',
    ),
  ALLOWED_ATTR: ['aria-label', 'class', 'data-line', 'data-path', 'href', 'start', 'title'],
  ALLOW_DATA_ATTR: false,
  ALLOWED_URI_REGEXP: /^(https?:|mailto:|#$)/i,
  ADD_URI_SAFE_ATTR: ['data-line', 'data-path', 'start'],
});

const PieceView = memo(({ text, continues }: Piece) => (
  <div
    class={continues ? 'piece continues' : 'piece'}
    dangerouslySetInnerHTML={{ __html: DOMPurify.sanitize(renderMarkdown(text)) }}
  />
));

/** Live text gains at most one piece in a frame, so that no burst can freeze the view. */
export function Markdown({ text, live }: { text: string; live?: boolean }) {
  const pieces = useMemo(() => split(text), [text]);
  const [shown, setShown] = useState(live ? 1 : Infinity);
  const behind = shown < pieces.length;
  useEffect(() => {
    if (!behind) return undefined;
    const frame = requestAnimationFrame(() => setShown(shown + 1));
    return () => cancelAnimationFrame(frame);
  }, [behind, shown]);
  return (
    <div class="markdown" onClick={clicked}>
      {pieces.slice(0, shown).map((piece, i) => (
        <PieceView key={i} {...piece} />
      ))}
    </div>
  );
}

/** VS Code itself opens links to the web, after asking about the domain. */
function clicked(event: MouseEvent): void {
  const target = event.target instanceof Element ? event.target.closest<HTMLElement>('[data-path], .copy') : null;
  if (!target) return;
  event.preventDefault();
  event.stopPropagation();
  const { path, line } = target.dataset;
  if (path) {
    tell('openFile', { path, line: Number(line) || undefined });
  } else {
    tell('copy', linesFrom(target.parentElement).join('\n'));
    target.classList.replace('codicon-copy', 'codicon-check');
    setTimeout(() => target.classList.replace('codicon-check', 'codicon-copy'), 1500);
  }
}

/** The code of a block, which may go on in the next pieces. */
function linesFrom(block: Element | null | undefined): string[] {
  if (!block) return [];
  const next = block.nextElementSibling ? null : block.parentElement?.nextElementSibling;
  return [block.textContent, ...linesFrom(next?.querySelector(':scope.continues > .code:first-child'))];
}
