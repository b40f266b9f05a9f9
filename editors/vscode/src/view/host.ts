// The view's end of its channel to the extension host.

import { messageOf } from '../shared/format.ts';
import type { News, Reply, Request, Requests } from '../shared/messages.ts';

declare function acquireVsCodeApi(): { postMessage(request: Request): void; setState(state: unknown): void };

const api = acquireVsCodeApi();
const pending = new Map<number, PromiseWithResolvers<unknown>>();
// The host may still answer the page that was here before this one.
let lastId = Date.now();
let listener: ((news: News) => void) | undefined;

addEventListener('message', ({ data }: MessageEvent<News | Reply>) => {
  if (data.type !== 'reply') {
    listener?.(data);
    return;
  }
  if ('error' in data) pending.get(data.id)?.reject(new Error(data.error));
  else pending.get(data.id)?.resolve(data.result);
  pending.delete(data.id);
});

export function connect(chatId: string | undefined, onNews: (news: News) => void): void {
  api.setState({ chatId }); // VS Code hands this back when it restores a tab.
  listener = onNews;
  tell('ready');
}

export function call<Method extends keyof Requests>(method: Method, ...args: Parameters<Requests[Method]>) {
  const reply = Promise.withResolvers<unknown>();
  pending.set(++lastId, reply);
  api.postMessage({ id: lastId, method, args });
  return reply.promise as Promise<ReturnType<Requests[Method]>>;
}

/** Shows a refusal in the view, and reports whether there was none. */
export async function attempt<Method extends keyof Requests>(method: Method, ...args: Parameters<Requests[Method]>) {
  try {
    await call(method, ...args);
    return true;
  } catch (error) {
    listener?.({ type: 'problem', message: messageOf(error) });
    return false;
  }
}

/** Is `attempt`, for a caller that does not wait. */
export function tell<Method extends keyof Requests>(method: Method, ...args: Parameters<Requests[Method]>): void {
  void attempt(method, ...args);
}
