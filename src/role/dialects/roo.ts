// Roo Code's modes, whose `groups` list says which kinds of tool a mode has.
import type { ToolRule } from "../rules.ts";
import { itemsOf } from "../selectors.ts";
import { DELEGATING, GROUPS, SEARCH_TOOLS } from "../tools.ts";
import { type Dialect, mapOf, type Output, type Row, silentRule } from "./dialect.ts";
import { wildcardsOf } from "./regex.ts";

const TOOLS = new Map<unknown, readonly string[]>([
  ["read", GROUPS.read],
  ["edit", GROUPS.write],
  ["command", GROUPS.shell],
  ["browser", GROUPS.web],
  ["mcp", GROUPS.mcp],
  ["modes", []],
]);

/** An entry is a group's name, or a pair such as `[edit, {fileRegex: \.md$}]`. */
function rulesOf(entry: unknown, out: Output): ToolRule[] {
  const [name, options] = [entry].flat();
  const tools = TOOLS.get(name);
  if (!tools) {
    out.warn("TOOL_REMOVED", `has ${JSON.stringify(name)}, which is not a group of Roo Code's and allows no tool`);
    return [];
  }
  const allowed = silentRule("allow", String(name), tools, out.origin);
  const { fileRegex } = mapOf(options);
  if (!fileRegex || name !== "edit") return [allowed];
  const scopes = wildcardsOf(String(fileRegex));
  if (!scopes) out.warn("TOOL_REMOVED", `has a fileRegex that cannot be enforced, so this role cannot edit or write`);
  return (scopes ?? []).map((scope) => ({ ...allowed, scope, wildcard: true }));
}

const groups: Row = (value, out) => {
  const entries: unknown[] = Array.isArray(value) ? value : itemsOf(value);
  out.restrict([
    silentRule("deny", "*", ["*"], out.origin),
    // Every mode may start a task in another.
    silentRule("allow", "delegate", DELEGATING, out.origin),
    ...entries.flatMap((entry) => rulesOf(entry, out)),
  ]);
  if (out.file && entries.includes("read")) out.searchWith(SEARCH_TOOLS);
};

export const roo: Dialect = {
  restrictions: {
    groups,
    customModes: (_value, out) => out.refuse("is a list of Roo Code modes. Give each mode a role file of its own"),
  },
  ignored: ["slug", "roleDefinition", "whenToUse", "customInstructions", "source"],
};
