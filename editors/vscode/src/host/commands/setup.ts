// Commands for a first run, and for when something is wrong.

import { runInTerminal } from '../terminal.ts';
import type { Command } from './context.ts';

export const findAgents: Command = ({ chats }) => chats.rediscover();

export const restartServer: Command = ({ server }) => server.restart();

export const showLog: Command = ({ server }) => server.log.show();

export const demo: Command = ({ server }) => runInTerminal(server, ['demo']);

export const doctor: Command = ({ server }) => runInTerminal(server, ['doctor']);
