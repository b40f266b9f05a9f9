import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import type { WithdrawCommentArgs } from '../../protocol.ts';
import type { Review } from './review.ts';

/** The one comment of a draft's thread. */
export type DraftComment = vscode.Comment & { draft: WithdrawCommentArgs };

const gutterDelayMs = 300;

/** Shows the session's unsent comments in their files, and offers new ones in the gutter of a changed file. */
export function showDrafts(review: Review): vscode.Disposable {
  const controller = vscode.comments.createCommentController('threadls', 'threadls');
  controller.options = { prompt: 'Comment for the agent', placeHolder: 'Comment for the agent' };
  const threads = new Map<string, vscode.CommentThread>();
  let offeredIn = new Set<string>();
  let offering: NodeJS.Timeout | undefined;

  /** VS Code asks for the ranges again when the provider is replaced. */
  function offerGutter(): void {
    const paths = new Set(review.files.keys());
    if (isDeepStrictEqual(paths, offeredIn)) return;
    offeredIn = paths;
    controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) =>
        uri.scheme === 'file' && paths.has(uri.fsPath) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [],
    };
  }

  function draw(): void {
    // VS Code draws a thread twice if it is made while the ranges are being asked for.
    clearTimeout(offering);
    offering = setTimeout(offerGutter, gutterDelayMs);
    for (const [id, thread] of threads) {
      if (review.drafts.some(({ commentId, uri }) => commentId === id && uri.fsPath === thread.uri.fsPath)) continue;
      thread.dispose();
      threads.delete(id);
    }
    for (const { commentId, uri, line, endLine, text, reverted } of review.drafts) {
      const range = new vscode.Range(Math.max(0, line - 1), 0, Math.max(0, endLine - 1), 0);
      const known = threads.get(commentId);
      if (known) {
        known.range = range;
        continue;
      }
      const comment: DraftComment = {
        draft: { sessionId: review.scope.sessionId, commentId },
        author: { name: 'You' },
        label: reverted ? 'Reverted the change' : undefined,
        body: text, // As a string, it is not read as Markdown.
        mode: vscode.CommentMode.Preview,
      };
      const thread = controller.createCommentThread(uri, range, [comment]);
      thread.label = 'Not sent to the agent yet';
      thread.canReply = false;
      thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
      threads.set(commentId, thread);
    }
    void vscode.commands.executeCommand('setContext', 'threadls.hasDrafts', threads.size > 0);
  }

  return vscode.Disposable.from(controller, review.onDidChange(draw), { dispose: () => clearTimeout(offering) });
}
