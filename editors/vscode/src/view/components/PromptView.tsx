import { useEffect, useState } from 'preact/hooks';
import type { Attachment, Origin } from '../../protocol.ts';
import { call, tell } from '../host.ts';
import type { Prompt } from '../state/items.ts';
import { visible } from '../text/plain.ts';
import { FileLink, Icon, IconButton, LinkButton, Rest } from './controls.tsx';

/** A longer prompt is folded, so that a pasted log does not bury the conversation. */
const shownUnits = 1500;

const senders: Partial<Record<Origin, string>> = { workflow: 'Workflow', delegate: 'Delegated task' };

export function PromptView({
  prompt: { text, attachments = [], blobId, steering, found, turnId, origin = 'user', sent, sentBlobId },
}: {
  prompt: Prompt;
}) {
  const [whole, setWhole] = useState(!!found || text.length <= shownUnits);
  const sender = senders[origin];
  return (
    <article class="prompt" aria-label={sender ?? (steering ? 'Your message during the turn' : 'Your prompt')}>
      {turnId && (
        <IconButton icon="discard" label="Rewind to before this turn…" onClick={() => tell('act', 'rewind', turnId)} />
      )}
      {sender && <div class="remark">{sender}</div>}
      <div class="words">{whole ? text : `${text.slice(0, shownUnits)}…`}</div>
      {whole ? <Rest blobId={blobId} /> : <LinkButton onClick={() => setWhole(true)}>Show all</LinkButton>}
      {attachments.length > 0 && (
        <div class="attachments">
          {attachments.map((attachment, i) =>
            attachment.type === 'image' ? <Picture key={i} image={attachment} /> : <File key={i} file={attachment} />,
          )}
        </div>
      )}
      {sent && <Sent text={sent} blobId={sentBlobId} />}
    </article>
  );
}

function Sent({ text, blobId }: { text: string; blobId: string | undefined }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="fold remark" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
        <span class="title">What the agent was sent</span>
      </button>
      {open && (
        <div class="thought">
          <div class="words">{visible(text)}</div>
          <Rest blobId={blobId} />
        </div>
      )}
    </>
  );
}

function File({ file: { path, startLine, endLine = startLine } }: { file: Attachment }) {
  const lines = startLine ? `:${[...new Set([startLine, endLine])].join('-')}` : '';
  return (
    <span class="attachment">
      <Icon name="file" />
      {path ? <FileLink location={{ path, line: startLine }} suffix={lines} /> : 'Text'}
    </span>
  );
}

function Picture({ image: { blob, mimeType = 'image/png' } }: { image: Attachment }) {
  const [data, setData] = useState<string>();
  const id = blob?.id;
  useEffect(() => {
    if (id) call('image', id).then(setData, () => undefined); // The placeholder stays.
  }, [id]);
  return data ? (
    <img class="thumbnail" src={`data:${mimeType};base64,${data}`} alt="An attached image" />
  ) : (
    <span class="attachment">
      <Icon name="file-media" /> Image
    </span>
  );
}
