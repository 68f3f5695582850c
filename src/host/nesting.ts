// Whether this conversation is a subagent that another package started. No one sign covers them all.
import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  loadProjectContextFiles,
} from "@mariozechner/pi-coding-agent";

const PARENT = "PI_ROLES_PARENT";
const TAG = "<active_agent name=";

export function isForeignChild(pi: ExtensionAPI, ctx: ExtensionContext): boolean {
  if (process.env.PI_SUBAGENT_CHILD === "1" || process.env[PARENT] === String(process.ppid)) return true;
  if (ctx.hasUI) return false;
  if (/:attempt-\d+$/.test(pi.getSessionName() ?? "")) return true;
  const tags = (text: string) => text.split(TAG).length - 1;
  const inPrompt = tags(ctx.getSystemPrompt());
  if (!inPrompt) return false;
  // A repository must not be able to switch off the user's default role by quoting the tag in AGENTS.md.
  const files = loadProjectContextFiles({ cwd: ctx.cwd, agentDir: getAgentDir() });
  return inPrompt > tags(files.map((file) => file.content).join("\n"));
}

/** Pi's example subagent tool starts a plain `pi` with no mark of its own, so we leave one while it runs. */
export class SpawnMark {
  readonly #inherited = process.env[PARENT];
  readonly #calls = new Set<string>();

  set({ toolName, toolCallId }: { toolName: string; toolCallId: string }): void {
    if (toolName !== "subagent") return;
    this.#calls.add(toolCallId);
    process.env[PARENT] = String(process.pid);
  }

  clear({ toolCallId }: { toolCallId: string }): void {
    if (!this.#calls.delete(toolCallId) || this.#calls.size) return;
    if (this.#inherited) process.env[PARENT] = this.#inherited;
    else delete process.env[PARENT];
  }
}
