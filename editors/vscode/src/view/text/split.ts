// Cuts Markdown into pieces that can be rendered apart. A piece never changes as
// text is added after it, so a streaming answer costs only its last piece.

/** A piece ends at the first break between blocks after this many UTF-16 units. */
const usual = 2000;
/** A longer block is cut, so that no piece takes long to highlight and lay out. */
export const longest = 6000;

export interface Piece {
  text: string;
  /** It begins inside the block with which the last piece ended. */
  continues: boolean;
}

export function split(markdown: string): Piece[] {
  const pieces: Piece[] = [];
  let piece: Piece = { text: '', continues: false };
  let fence: string | undefined;
  let head = ''; // The lines that begin the present code block or table.
  let previous = '';

  for (const line of linesOf(markdown)) {
    const startsBlock = !fence && previous === '\n' && /^\S/.test(line);
    const closes = fence !== undefined && line.trim().startsWith(fence) && /^\s*(`+|~+)\s*$/.test(line);
    if (piece.text.length >= (startsBlock ? usual : longest) && !closes) {
      pieces.push(piece);
      piece = { text: head, continues: !startsBlock };
    }
    piece.text += line;

    if (closes) {
      [fence, head] = [undefined, ''];
    } else if (!fence) {
      fence = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
      if (fence) head = line.trimStart();
      else if (line.includes('|') && /^[|:\s]*-[-|:\s]*$/.test(line)) head = previous + line;
      else if (!line.trim()) head = '';
      if (head.length > usual) head = fence ? `${fence}\n` : '';
    }
    previous = line;
  }
  return [...pieces, piece];
}

/** Yields each line with its break, and a very long one in parts. */
function* linesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length;) {
    const part = text.slice(start, start + usual);
    const length = part.indexOf('\n') + 1 || (part.length === usual && part.lastIndexOf(' ') + 1) || part.length;
    yield part.slice(0, length);
    start += length;
  }
}
