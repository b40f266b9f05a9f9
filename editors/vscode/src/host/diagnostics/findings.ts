import { createHash } from 'node:crypto';

/** VS Code holds back the news of diagnostics for 50 ms, so any that comes sooner after an edit is of the text before. */
const heldBackMs = 45;

/** As docs/protocol.md defines it. */
export function digestOf(text: string): string {
  const plain = text
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .replace(/\n$/, '');
  return createHash('sha256').update(plain).digest('hex');
}

/**
 * Tells whether a document's errors were found in its present text, which VS Code does not.
 * They were if they have been published since the last edit, and none is left from before that.
 */
export class Findings {
  private readonly outdated = new WeakSet<object>();
  private editedAt = -Infinity;
  private publishedAt = -Infinity;

  /** Takes the errors that stand at the time of the edit. */
  edited(errors: object[], now: number): void {
    for (const error of errors) this.outdated.add(error);
    this.editedAt = now;
  }

  published(now: number): void {
    this.publishedAt = now;
  }

  areCurrent(errors: object[]): boolean {
    return this.publishedAt - this.editedAt >= heldBackMs && !errors.some((error) => this.outdated.has(error));
  }
}
