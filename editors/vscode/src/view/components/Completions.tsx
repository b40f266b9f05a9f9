import type { Completion } from '../../protocol.ts';
import { Icon } from './controls.tsx';
import type { Completing } from './useCompletion.ts';

const reveal = (option: HTMLElement | null) => option?.scrollIntoView({ block: 'nearest' });

export function Completions({
  completing,
  onAccept,
}: {
  completing: Completing;
  onAccept: (item: Completion) => void;
}) {
  return (
    // The prompt box keeps the focus through a click.
    <ul id="completions" role="listbox" aria-label="Completions" onMouseDown={(event) => event.preventDefault()}>
      {completing.items.map((item, i) => (
        <li
          key={item.text}
          id={`completion-${i}`}
          role="option"
          aria-selected={i === completing.index}
          ref={i === completing.index ? reveal : undefined}
          onClick={() => onAccept(item)}
        >
          <Icon name={item.text.startsWith('@') ? 'file' : 'symbol-event'} />
          <span class="word">{item.text}</span>
          <span class="title facts">{item.detail}</span>
        </li>
      ))}
    </ul>
  );
}
