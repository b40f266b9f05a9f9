// Cuts Markdown into pieces that can be rendered apart. A piece never changes as
// text is added after it, so a streaming answer costs only its last piece.

/** A piece ends at the first break between blocks after this many UTF-16 units. */
const usual = 1000;
/** A longer block is cut, so that no piece takes long to highlight and lay out. */
export const longest = 4000;

export interface Piece {
  text: string;
  /** It begins inside the block with which the last piece ended. */
  continues: boolean;
}

/** Where a piece begins, and what is open there. */
interface Start {
  offset: number;
  continues: boolean;
  fence?: string;
  /** The lines that began the code block or table, which the piece repeats. */
  head: string;
}

const beginning: Start = { offset: 0, continues: false, head: '' };

/** Splits one text again and again. If that has only grown, it reads only the end. */
export class Splitter {
  private text = '';
  private readonly pieces: (Piece & { start: Start })[] = [];

  split(text: string): Piece[] {
    // The last cut was judged by a line that may have been unfinished.
    const kept = text.startsWith(this.text) ? Math.max(0, this.pieces.length - 2) : 0;
    let start: Start | undefined = this.pieces.splice(kept)[0]?.start ?? beginning;
    while (start) {
      const next = nextStart(text, start);
      this.pieces.push({
        start,
        continues: start.continues,
        text: start.head + text.slice(start.offset, next?.offset),
      });
      start = next;
    }
    this.text = text;
    return this.pieces.map((piece) => ({ text: piece.text, continues: piece.continues }));
  }
}

function nextStart(text: string, start: Start): Start | undefined {
  let { offset, fence, head } = start;
  for (let previous = ''; offset < text.length; offset += previous.length) {
    const line = lineAt(text, offset);
    const startsBlock = !fence && previous === '\n' && /^\S/.test(line);
    const closes = fence !== undefined && line.trim().startsWith(fence) && /^\s*(`+|~+)\s*$/.test(line);
    if (offset - start.offset >= (startsBlock ? usual : longest) && !closes) {
      return { offset, continues: !startsBlock, fence, head };
    }

    if (closes) {
      [fence, head] = [undefined, ''];
    } else if (!fence) {
      fence = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
      if (fence) head = line.endsWith('\n') ? line.trimStart() : `${fence}\n`;
      else if (line.includes('|') && line.includes('-') && /^[-|:\s]+$/.test(line)) head = previous + line;
      else if (!line.trim()) head = '';
    }
    previous = line;
  }
  return undefined;
}

/** A line with its break, or of a very long one the next words. */
function lineAt(text: string, offset: number): string {
  const part = text.slice(offset, offset + usual);
  return part.slice(0, part.indexOf('\n') + 1 || (part.length === usual && part.lastIndexOf(' ') + 1) || part.length);
}
