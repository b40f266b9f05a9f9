// The extension with which threadls runs Pi, which has no approvals of its own.
// It is read once, from a private folder that is then removed. The other ends
// are process.go and gate.go, and for the marks the reader in package rollout.

import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";

/** Names our flag, our messages to the adapter, and our marks in Pi's file. */
const name = "threadls";

/** The content of the file that our flag names. */
interface Options {
  instructions: string;
  /** The folders whose AGENTS.md is not to count. Pi loads it whether or not it trusts them. */
  distrusted: string[];
  servers: Record<string, Parameters<ExtensionAPI["registerMcpServer"]>[1]>;
}

function freeze(value: unknown): void {
  if (typeof value === "object" && value !== null) {
    Object.values(Object.freeze(value)).forEach(freeze);
  }
}

export default function (pi: ExtensionAPI): void {
  pi.registerFlag(name, { type: "string", description: "Set by threadls" });
  let options: Options;
  pi.on("session_start", (_, ctx) => {
    options ??= JSON.parse(readFileSync(String(pi.getFlag(name)), "utf8"));
    for (const [server, config] of Object.entries(options.servers)) {
      try {
        pi.registerMcpServer(server, config);
      } catch (error) {
        ctx.ui.notify(`The MCP server ${server} was not taken: ${error}`);
      }
    }
    ctx.ui.setStatus(name, VERSION); // Without this, the adapter stops Pi.
  });

  // Only the word "allow" lets a call run, and Pi blocks it if this throws.
  pi.on("tool_call", async ({ toolCallId, toolName, input }, ctx) => {
    freeze(input); // Other extensions come after us, and could change what was allowed.
    const answer = await ctx.ui.input(name, JSON.stringify({ toolCallId, toolName, input }), { signal: ctx.signal });
    return answer === "allow" ? undefined : { block: true, reason: answer ?? "This call was cancelled." };
  });

  // After a reload or in another session, Pi would go on without this extension.
  pi.on("session_shutdown", ({ reason }) => {
    if (reason !== "quit") {
      console.error("an extension had it reload, which would have left its calls unchecked");
      process.exit(1);
    }
  });
  for (const event of ["session_before_switch", "session_before_fork", "session_before_tree"] as const) {
    pi.on(event as "session_before_switch", (_, ctx) => {
      ctx.ui.notify("An extension tried to leave this conversation, which was refused. Use fork or rewind in threadls.");
      return { cancel: true };
    });
  }

  pi.on("before_agent_start", ({ systemPromptOptions: prompt }) => {
    const { instructions, distrusted } = options;
    prompt.contextFiles = prompt.contextFiles.filter((file) => !distrusted.includes(dirname(file.path)));
    if (instructions !== "") {
      prompt.sections.session_instructions = instructions; // Pi's flag for this would displace APPEND_SYSTEM.md.
    }
  });

  // These marks tell our turns from those that are added in Pi itself.
  pi.on("message_end", ({ message }) => ({ message: { ...message, [name]: true } }));
  pi.on("session_before_compact", () => pi.appendEntry(name));
}
