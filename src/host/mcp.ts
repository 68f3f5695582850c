// Waits for the MCP servers that Pi connects at start-up. Pi waits for those with `direct` tools before its first
// prompt, but not before a command, and `getPendingNamespaces` does not list them.
import { setTimeout } from "node:timers/promises";
import { AgentSession, type ExtensionAPI, type ExtensionCommandContext } from "@mariozechner/pi-coding-agent";
import { cached } from "../util/memo.ts";

/** As long as Pi's first prompt waits. */
const LONGEST_WAIT_MS = 10_000;

const waits = new WeakMap<ExtensionAPI, Promise<unknown>>();

/** Settles once each server has connected or failed. A server that hangs is waited for only once. */
export function mcpServersStarted(pi: ExtensionAPI): Promise<unknown> {
  return cached(waits, pi, async () => {
    const mcp = sessionOf(pi)?.extensionRunner.getCommand("mcp");
    if (mcp?.sourceInfo.path !== "builtin:mcp") return;
    // `/mcp` reports the servers' state once it is known, which is the only sign of that moment that Pi gives.
    const silent = { mode: "print", hasUI: false, ui: { notify() {} } } as unknown as ExtensionCommandContext;
    const reported = Promise.allSettled([mcp.handler("", silent)]);
    await Promise.race([reported, setTimeout(LONGEST_WAIT_MS, undefined, { ref: false })]);
  });
}

/** An extension cannot await another's command, so we note which session answers a harmless call. */
function sessionOf(pi: ExtensionAPI): AgentSession | undefined {
  const { getActiveToolNames } = AgentSession.prototype;
  let session: AgentSession | undefined;
  AgentSession.prototype.getActiveToolNames = function (this: AgentSession) {
    session = this;
    return getActiveToolNames.call(this);
  };
  try {
    pi.getActiveTools();
  } finally {
    AgentSession.prototype.getActiveToolNames = getActiveToolNames;
  }
  return session;
}
