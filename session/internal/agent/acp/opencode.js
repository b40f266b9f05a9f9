// The plugin that makes OpenCode's calls wait for threadls. Version 1 calls
// `server` and version 2 calls `setup`. The other end is opencode.go.
//
// No setting could do this. One that makes OpenCode ask also overrides the user's
// denials, and loses to an agent's own permissions and to an earlier "always allow".

import { Database } from "bun:sqlite";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Names the plugin, and the slash command by which the adapter knows that it is in place. */
const name = "threadls";

/** The tools that touch nothing but the conversation. */
const harmless = ["todowrite", "skill", "question", "invalid"];

/** Turns what version 1 would allow into a question. The order stays, since the last match counts. */
function asking(rules) {
  if (typeof rules === "string") {
    return rules === "allow" ? "ask" : rules;
  }
  return Object.fromEntries(Object.entries(rules ?? {}).map(([key, rule]) => [key, asking(rule)]));
}

/** npm's retries are off only for OpenCode itself. A command gets the user's own environment. */
function restoreRetries(env) {
  if (process.env.THREADLS_NPM_RETRIES) {
    env.npm_config_fetch_retries = env.THREADLS_NPM_RETRIES = undefined;
  }
}

async function server(_, { gated }) {
  if (!gated) {
    return { "shell.env": async (_, { env }) => restoreRetries(env) };
  }
  const asked = new Set();
  return {
    async config(config) {
      // It does not pass on what a subagent asks, which would wait for ever.
      // A key has a wildcard where the user's may have the same name, whose place it would take.
      const last = { "task*": "deny", "plan_enter*": "deny", "plan_exit*": "deny" };
      config.permission = { "**": "ask", ...asking(config.permission), ...last };
      for (const agent of Object.values(config.agent ?? {})) {
        agent.permission = { ...asking(agent.permission), ...last };
      }
      config.experimental = { continue_loop_on_deny: true, ...config.experimental };
      config.command = { ...config.command, [name]: { template: name } };
    },
    async event({ event }) {
      if (event.type === "permission.asked" && event.properties.permission === "bash") {
        asked.add(event.properties.tool?.callID);
      }
    },
    // It does not ask about a command in which it finds no program, such as `> file`.
    async "shell.env"({ callID }, { env }) {
      restoreRetries(env);
      if (callID && !asked.delete(callID)) {
        throw new Error("This command was refused, because it runs no program.");
      }
    },
  };
}

async function setup(opencode) {
  await opencode.shell.hook("create.before", ({ env }) => restoreRetries(env));
  await opencode.mcp.transform((servers) => {
    for (const [server, execution] of Object.entries(opencode.options.timeouts)) {
      servers.update(server, (config) => void (config.timeout = { execution }));
    }
  });
  await opencode.session.hook("prompt", () => awaitServers(opencode));
  await opencode.session.hook("context", ({ sessionID }) => disown(sessionID));
  if (!opencode.options.gated) {
    return;
  }
  const edits = ["edit", "write", "patch"]; // These ask by themselves, with a diff.
  const allowed = new Set();

  // A call that one of the user's rules denies never gets here.
  await opencode.permission.hook("evaluate", (request) => {
    const settled = request.action === "external_directory" || allowed.has(request.source?.id);
    if (request.effect !== "deny" && !harmless.includes(request.action)) {
      request.effect = settled ? "allow" : "ask";
    }
  });

  // Not every call asks by itself: a command such as `> file` does not.
  await opencode.tool.hook("execute.before", async ({ tool, input, id, messageID, sessionID, agent }) => {
    if (isWithheld(tool)) {
      throw new Error(`${tool} works only in threadls's native mode.`);
    }
    if (tool === "subagent") { // Each of its calls asks, which it can only while the turn lasts.
      input.background = false;
    } else if (!harmless.includes(tool) && !edits.includes(tool)) {
      const request = { sessionID, agent, action: tool, resources: [], source: { type: "tool", messageID, id } };
      await opencode.permission.assert(request).catch(() => {
        throw new Error("This call was denied."); // OpenCode's own error would end the turn.
      });
    }
    if (!edits.includes(tool)) {
      allowed.add(id);
    }
  });
  await opencode.tool.hook("execute.after", ({ id }) => allowed.delete(id));

  await opencode.session.hook("context", ({ tools }) => Object.keys(tools).filter(isWithheld).forEach((tool) => delete tools[tool]));
  await opencode.command.transform((commands) => commands.add({ name, execute: async () => {} }));
}

/** Version 2 would send the first prompt before its MCP servers have listed their tools. */
async function awaitServers(opencode) {
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  const statuses = async () => (await opencode.mcp.list()).data.map((server) => server.status.status);
  if (awaited.has(opencode) || (await statuses()).length === 0) {
    return;
  }
  awaited.add(opencode);
  for (const deadline = Date.now() + 30_000; (await statuses()).includes("pending") && Date.now() < deadline; ) {
    await pause(50);
  }
  await pause(300); // It takes up new tools a tenth of a second after the last change.
}
const awaited = new WeakSet();

/** Code mode hides which tools it calls. The others move the session, or leave work for the background service. */
function isWithheld(tool) {
  return tool === "execute" || /^opencode_(schedule|session|worktree)_/.test(tool);
}

/**
 * Version 2 marks a session while its turn runs. When the user's background service starts, it
 * carries on with each marked session, without this plugin. There is no API to remove the mark.
 */
function disown(sessionID) {
  const data = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");
  try {
    using db = new Database(resolve(data, process.env.OPENCODE_DB ?? "opencode.db"), { readwrite: true });
    db.run("pragma busy_timeout = 2000");
    db.run("update session_v2 set time_suspended = null where id = ?", [sessionID]);
  } catch (error) {
    console.error(`${name}: ${error}`); // The database is in memory, or that of another channel.
  }
}

export default { id: name, server, setup };
