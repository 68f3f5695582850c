// GitHub Copilot's and VS Code's custom agents. Their names for tools are in ../tools.ts.
import type { ToolRule } from "../rules.ts";
import { itemsOf } from "../selectors.ts";
import { DELEGATING, GROUPS, mcpName, SEARCH_TOOLS } from "../tools.ts";
import { type Dialect, mapOf, type Output, type Row, silentRule, thinkingLevel } from "./dialect.ts";

/** `edit` is a word of ours too, so its wider meaning needs a file that is plainly Copilot's. */
export function isCopilotFile({ file = "", header }: Pick<Output, "file" | "header">): boolean {
  const isNamedSo = /\.(agent|chatmode)\.md$|[/\\]\.(github|copilot)[/\\](agents|chatmodes)[/\\]/i.test(file);
  return isNamedSo || header.target === "vscode" || header.target === "github-copilot";
}

const TOOL_SETS = new Map<string, readonly string[]>([
  ...["edit", "multiedit", "write", "notebookedit"].map((name) => [name, GROUPS.write] as const),
  ...["grep", "glob"].map((name) => [name, SEARCH_TOOLS] as const),
  ["notebookread", ["read"]],
]);

/** Each of these names stands for its whole set of tools. */
export const withToolSets = (rules: ToolRule[]): ToolRule[] =>
  rules.map((written) => {
    const isWhole = written.scope === undefined && written.patterns.length > 0;
    const set = isWhole && TOOL_SETS.get(written.text.toLowerCase());
    return set ? { ...written, patterns: [...new Set([...written.patterns, ...set])] } : written;
  });

/** A row for a list of the agents that this one may start. `everyAgent` are its words for no limit. */
export const allowedAgents =
  (...everyAgent: string[]): Row =>
  (value, out) => {
    const names = itemsOf(value).map((name) => name.toLowerCase());
    if (names.some((name) => everyAgent.includes(name))) return;
    // `allowedRoles` lifts a ceiling and forbids nobody, so it cannot stand for such a list.
    if (names.some((name) => !["none", "false"].includes(name))) out.remove(DELEGATING, "delegate");
    else out.restrict([silentRule("deny", "delegate", DELEGATING, out.origin)]);
  };

/** The servers are not started. If Pi has one of the same name, the file's list of its tools holds. */
const mcpServers: Row = (value, out) => {
  const rules = Object.entries(mapOf(value)).flatMap(([server, settings]) => {
    const { tools = "*" } = mapOf(settings);
    const names = itemsOf(tools);
    if (names.includes("*")) return [];
    const listed = names.map((name) => mcpName(server, name.replace(/\W/g, "_")));
    return [
      silentRule("deny", `${server}/*`, [mcpName(server, "*")], out.origin),
      silentRule("allow", names.join(", "), listed, out.origin),
    ];
  });
  out.restrict(rules);
};

export const copilot: Dialect = {
  keys: {
    agents: allowedAgents("*"),
    "mcp-servers": mcpServers,
    github(value, out) {
      const { toolsets, permissions } = mapOf(value);
      if (toolsets || permissions) out.remove([mcpName("github", "*")], "the github server's tools");
    },
    "reasoning-effort": thinkingLevel,
    "include-custom-instructions": (value, out) => value === false && out.suggest("contextFiles", "global"),
  },
  ignored: ["target", "infer", "metadata", "argument-hint", "user-invocable", "disable-model-invocation"],
};
