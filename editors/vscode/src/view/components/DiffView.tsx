import { useMemo, useState } from 'preact/hooks';
import { type FileDiff, parseDiff } from '../../shared/diff.ts';
import { plural } from '../../shared/format.ts';
import type { DiffSource } from '../../shared/messages.ts';
import { tell } from '../host.ts';
import { visible } from '../text/plain.ts';
import { FileLink, IconButton, LinkButton, Rest } from './controls.tsx';

/** How many files of one edit are drawn unasked. */
const firstFiles = 8;

/** The first lines of each file's diff. The diff editor has the rest. */
export function DiffView({ source, lines }: { source: DiffSource; lines: number }) {
  const files = useMemo(() => parseDiff(source.diff), [source.diff]);
  const [shown, setShown] = useState(firstFiles);
  return (
    <>
      {files.slice(0, shown).map((file, i) => (
        <FileView key={i} file={file} most={lines} open={() => tell('openDiff', source, i)} />
      ))}
      {files.length > shown && (
        <LinkButton onClick={() => setShown(Infinity)}>{plural(files.length - shown, 'more file')}</LinkButton>
      )}
      {files.length === 0 && (
        <>
          <pre class="glimpse">{visible(source.diff.split('\n', lines).join('\n'))}</pre>
          <LinkButton onClick={() => tell('openDiff', source, 0)}>Open in the diff editor</LinkButton>
        </>
      )}
      <Rest blobId={source.blobId} />
    </>
  );
}

function FileView({ file, most, open }: { file: FileDiff; most: number; open: () => void }) {
  const { hunks } = file.patch;
  const lines = hunks.flatMap((hunk, i) => [
    ...(i > 0 ? ['⋯'] : []),
    ...hunk.lines.filter((line) => !line.startsWith('\\')),
  ]);
  return (
    <div class="diff">
      <header>
        <FileLink location={{ path: file.path, line: hunks[0]?.newStart }} />
        <span class="added">+{file.added}</span>
        <span class="removed">−{file.removed}</span>
        <IconButton icon="diff" label="Open in the diff editor" onClick={open} />
      </header>
      <pre>
        <code>
          {lines.slice(0, most).map((line, i) => {
            const Line = line.startsWith('+') ? 'ins' : line.startsWith('-') ? 'del' : 'span';
            return <Line key={i}>{visible(line.replace(/\r$/, ''))}</Line>;
          })}
        </code>
      </pre>
      {lines.length > most && <LinkButton onClick={open}>{plural(lines.length - most, 'more line')}</LinkButton>}
    </div>
  );
}
