// The agents of two Pi packages that read the same folders as we do: pi-subagents and @tintinweb/pi-subagents.
// pi-subagents' `permission` map is a plain case of OpenCode's.
import { DELEGATING, GROUPS } from "../tools.ts";
import { deniedTools } from "./claude.ts";
import { allowedAgents } from "./copilot.ts";
import { type Dialect, keepOnly, mapOf, type Output, plainItems, switchedOff } from "./dialect.ts";

const BUILT_INS = [...GROUPS.read, ...GROUPS.write, "bash"];

/** The agent is meant to run somewhere else, such as in a sandbox, so here it may change nothing. */
const runsElsewhere = (out: Output): void =>
  out.remove([...GROUPS.write, ...GROUPS.shell, ...GROUPS.mcp], "writing, shell and MCP tools");

export const piSubagents: Dialect = {
  restrictions: { excludeTools: deniedTools },
  keys: {
    skill: (value, out) => out.set("skills", plainItems(value, out)),
    inheritSkills(value, out) {
      if (typeof value !== "boolean") out.suggest("skills", plainItems(value, out));
      else if (value) out.suggest("skills", "*");
    },
    inheritProjectContext: (value, out) => value === false && out.suggest("contextFiles", "none"),
    inheritGlobalContext(value, out) {
      if (value === false && out.header.inheritprojectcontext !== false) out.suggest("contextFiles", "project, cwd");
    },
    async: (value, out) => typeof value === "boolean" && out.suggest("background", value),
    timeoutMs: (value, out) => value && out.set("timeout", Number(value) / 1000),
    launcher: (value, out) => value && runsElsewhere(out),
    machine: (value, out) => value && runsElsewhere(out),
    runner: (value, out) => value && mapOf(value).type !== "pi" && runsElsewhere(out),
    allowedAgents: allowedAgents(),
    // The depth counts from the main agent, so at 1 a subagent starts none of its own.
    maxSubagentDepth: (value, out) => value !== null && Number(value) <= 1 && out.remove(DELEGATING, "delegate"),
  },
  ignored: ["package", "alias", "aliases", "fast", "toolTimeoutMs", "toolBudget", "skillPath"],
};

export const tintinweb: Dialect = {
  keys: {
    inherit_extensions: (value, out) => out.set("extensions", plainItems(value, out)),
    exclude_extensions: (value, out) => out.exclude("extensions", plainItems(value, out)),
    isolated(value, out) {
      if (!out.flag(value)) return;
      out.exclude("extensions", ["*"]);
      out.exclude("skills", ["*"]);
      keepOnly(BUILT_INS, out);
    },
    run_in_background: (value, out) => typeof value === "boolean" && out.suggest("background", value),
    prompt_mode: (value, out) => out.set("systemPromptMode", value),
    allowed_subagents: allowedAgents("*", "all", "true"),
    enabled: (value, out) => value !== null && !out.flag(value) && switchedOff(out),
  },
  ignored: ["display_name", "inherit_context", "persist_session", "session_dir"],
};

/** In a list that picks extensions' tools with `ext:`, `*` stands only for the built-in ones. */
export function withBuiltInsForAll(items: string[]): string[] {
  if (!items.some((item) => /^ext:/i.test(item))) return items;
  return items.flatMap((item) => (/^(\*|all)$/i.test(item) ? BUILT_INS : item));
}
