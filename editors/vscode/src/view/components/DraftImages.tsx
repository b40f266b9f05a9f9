import { useContext } from 'preact/hooks';
import type { Action } from '../state/state.ts';
import { Dispatch } from './context.ts';
import { IconButton } from './controls.tsx';

const mostBytes = 20 * 2 ** 20;

/** Adds the images of a paste or a drop to the draft. Anything else is left to the browser. */
export function takeImages(event: Event, data: DataTransfer | null, dispatch: (action: Action) => void): void {
  for (const file of data?.files ?? []) {
    if (!file.type.startsWith('image/')) continue;
    event.preventDefault();
    if (file.size > mostBytes || !/^image\/(png|jpeg|gif|webp)$/.test(file.type)) {
      dispatch({ type: 'problem', message: 'An image must be a PNG, JPEG, GIF or WebP of at most 20 MiB.' });
      continue;
    }
    const reader = new FileReader();
    reader.onload = () => dispatch({ type: 'pasted', image: reader.result as string });
    reader.readAsDataURL(file);
  }
}

export function DraftImages({ images }: { images: string[] }) {
  const dispatch = useContext(Dispatch);
  const remove = (image: string) =>
    dispatch({ type: 'edited', change: { images: images.filter((other) => other !== image) } });
  return images.length === 0 ? null : (
    <div class="attachments">
      {images.map((image, i) => (
        <span key={i} class="removable">
          <img class="thumbnail" src={image} alt={`Pasted image ${i + 1}`} />
          <IconButton icon="close" label={`Remove image ${i + 1}`} onClick={() => remove(image)} />
        </span>
      ))}
    </div>
  );
}
