import * as path from 'node:path';
import * as vscode from 'vscode';
import type { Hit } from '../../protocol.ts';
import { age, clip, facts, literal, messageOf, pusher, sentence } from '../../shared/format.ts';
import { asYouType } from '../../shared/query.ts';
import type { Subject } from '../chat/chat.ts';
import { present } from '../errand.ts';
import { folders } from '../workspace.ts';
import { type Command, type Context, describeSession } from './context.ts';

/** An item with a key stands for a session in the archive, which is pulled once it is chosen. */
type Item = vscode.QuickPickItem & { subject?: Subject; key?: number };

type Scope = 'all' | 'workspace' | 'archive';

const scopes: Record<Scope, { icon: string; title: string }> = {
  all: { icon: 'globe', title: 'Search all history' },
  workspace: { icon: 'root-folder', title: 'Search only this workspace' },
  archive: { icon: 'archive', title: 'Search the archive' },
};

/** It leaves room for the agent, the folder and the age. */
const titleWidth = 50;

/** Searches all history as the user types, and opens a session at the hit. */
export const search: Command = async (context) => {
  const input = vscode.window.createQuickPick<Item>();
  let scope: Scope = 'all';
  let latest = 0;
  const buttons = (Object.keys(scopes) as Scope[]).map((name) => ({
    name,
    iconPath: new vscode.ThemeIcon(scopes[name].icon),
    tooltip: scopes[name].title,
  }));

  async function update(): Promise<void> {
    const mine = ++latest;
    input.title = scopes[scope].title;
    input.buttons = buttons.filter(({ name }) => name !== scope);
    input.busy = true;
    const items = await find(context, input.value, scope).catch((error: unknown) => [note(sentence(messageOf(error)))]);
    if (mine === latest) [input.items, input.busy] = [items, false];
  }

  input.placeholder = 'Words or "phrases" from prompts, answers, commands and their output';
  input.matchOnDetail = true; // For the highlights: every item is shown anyway.
  input.onDidChangeValue(update);
  input.onDidTriggerButton((pressed) => {
    scope = buttons.find((button) => button === pressed)?.name ?? scope;
    void update();
  });
  void update();
  const { subject, key } = await present(input, () => {
    const item = input.selectedItems[0];
    return item?.subject && { subject: item.subject, key: item.key };
  }).finally(() => latest++);
  const pulled = key === undefined ? undefined : await context.server.run('pullArchive', { key });
  if (pulled && !pulled.wasHere) void vscode.window.showInformationMessage(literal(pulled.summary));
  await context.chats.show(pulled ? { ...subject, sessionId: pulled.session.id } : subject);
};

async function find({ server, sessions }: Context, typed: string, scope: Scope): Promise<Item[]> {
  const [query, all, archive] = [asYouType(typed), scope !== 'workspace', scope === 'archive'];
  if (!query && archive) return [note('Type to search what you and others have pushed.')];
  if (!query) {
    const recent = (await sessions.list(all)).sessions;
    return recent.map((session) => ({ ...describeSession(session), subject: { sessionId: session.id } }));
  }
  const places = all || folders().length === 0 ? [{ all: true, archive }] : folders().map((cwd) => ({ cwd }));
  const results = await Promise.all(places.map((place) => server.run('search', { query, limit: 50, ...place })));
  // Two folders of one repository have the same hits.
  const hits = new Map(
    results.flatMap((result) => result.hits).map((hit) => [`${hit.archived?.key ?? hit.sessionId} ${hit.seq}`, hit]),
  );
  const items = [...hits.values()].map((hit) => describeHit(hit, query));
  if (results.some((result) => result.incomplete)) items.push(note('Some history is still being indexed.'));
  else if (results.some((result) => result.nextCursor)) items.push(note('There are more. Add a word to narrow them.'));
  return items.length > 0 ? items : [note('Nothing was found.')];
}

function describeHit(hit: Hit, query: string): Item {
  return {
    label: literal(clip(hit.title, titleWidth)),
    description: literal(facts(hit.agent, path.basename(hit.archived?.project ?? hit.cwd), pusher(hit), age(hit.at))),
    detail: literal(`${facts(sentence(hit.kind), hit.rewound && 'rewound')}: ${hit.excerpt}`),
    alwaysShow: true,
    subject: { sessionId: hit.sessionId, atSeq: hit.seq, query },
    key: hit.archived?.key,
  };
}

const note = (text: string): Item => ({ label: '$(info)', description: text, alwaysShow: true });
