import * as vscode from 'vscode';
import type { Session } from '../../protocol.ts';
import type { Services } from '../services.ts';
import { columnForFiles, openFile } from '../workspace.ts';
import type { Handlers } from './channel.ts';
import type { Chat } from './chat.ts';

/** What the host does for a chat's view. */
export function handlersFor(chat: Chat, { server, diffs, documents }: Services): Handlers {
  function session(): Session {
    if (!chat.session) throw new Error('This chat has no session yet. Send a prompt to start one.');
    return chat.session;
  }

  return {
    ready: () => chat.ready(),
    send: (draft, requestId) => chat.send(draft, requestId),
    load: (range) => chat.load(range),
    focused: () => chat.noteFocus(),
    saveDraft: (owner, change) => chat.saveDraft(owner, change),
    async command(name) {
      chat.noteFocus();
      await vscode.commands.executeCommand(`threadls.ui.${name}`);
    },
    async act(name, id) {
      await vscode.commands.executeCommand(`threadls.ui.${name}`, session(), id);
    },

    async steer(text) {
      await server.run('steer', { sessionId: session().id, text });
    },
    async approve(args) {
      await server.run('approve', { ...args, sessionId: session().id });
    },
    async answer(args) {
      await server.run('answer', { ...args, sessionId: session().id });
    },
    async withdraw(turnId) {
      await server.run('withdraw', { sessionId: session().id, turnId });
    },
    async stopCall(callId) {
      await server.run('stopCall', { sessionId: session().id, callId });
    },
    async complete(word) {
      const { cwd, agent } = chat.settings;
      const scope = chat.session ? { sessionId: chat.session.id } : { cwd, agent };
      return (await server.run('complete', { word, ...scope })).items;
    },
    image: async (blobId) => (await server.readBlob(session().id, blobId)).toString('base64'),

    copy: (text) => vscode.env.clipboard.writeText(text),
    openFile: (location) => openFile(chat.settings.cwd, location),
    openDiff: (source, file) => diffs.open(session(), source, file),
    async openBlob(blobId) {
      const text = (await server.readBlob(session().id, blobId)).toString();
      const uri = documents.add('/Full text.txt', { blob: blobId }, text);
      await vscode.window.showTextDocument(uri, { viewColumn: columnForFiles() });
    },
  };
}
