// From OpenCode's ordered permissions to tool rules. In both, the last rule that matches a call wins.
import { matchesWildcard } from "../../util/patterns.ts";
import type { ToolRule } from "../rules.ts";
import { DELEGATING, GROUPS, notTheSandbox, toolsToDeny } from "../tools.ts";
import { type Effect, type Output, rule, silentRule } from "./dialect.ts";

/** `action` and `resource` are wildcards: `*` is any text, `?` is one character, and the rest is literal. */
export interface Permission {
  action: string;
  resource: string;
  effect: Effect;
}

/** Pi's tools for each of OpenCode's own actions. */
const ACTIONS = new Map<string, readonly string[]>(
  Object.entries({
    read: ["read"],
    edit: GROUPS.write,
    write: GROUPS.write,
    patch: GROUPS.write,
    glob: ["find"],
    grep: ["grep"],
    list: ["ls"],
    bash: GROUPS.shell,
    shell: GROUPS.shell,
    task: DELEGATING,
    subagent: DELEGATING,
    skill: ["load_skill"],
    execute: ["codemode"],
    webfetch: ["web_fetch", "fetch_content", "get_search_content"],
    websearch: ["web_search"],
    codesearch: ["code_search"],
    opencode_list_mcp_resources: ["list_mcp_resources", "list_mcp_resource_templates"],
    opencode_read_mcp_resource: ["read_mcp_resource"],
  }),
);
const OUTSIDE = "external_directory";
const SCOPED_TOOLS = ["bash", "read", "edit", "write"];

const isWildcard = (action: string): boolean => /[*?]/.test(action);
/** Whether `action` could match a tool's name at all. Brackets and braces would be a pattern to us. */
const isName = (action: string): boolean => /^[\w*?./:-]+$/.test(action);
const builtInTools = (action: string): string[] =>
  [...ACTIONS].flatMap(([name, tools]) => (matchesWildcard(action, name) ? tools : []));

/** OpenCode joins a server and its tool with `_`, and either may hold one: `a_b_*` is `mcp__a__b_*` or `mcp__a_b__*`. */
function mcpPatterns(action: string): string[] {
  const name = action.replace(/[^\w*?]/g, "_");
  const split = Array.from(name.matchAll(/[_?]/g), ({ index }) => `${name.slice(0, index)}__${name.slice(index + 1)}`);
  return [...split, ...(name.includes("*") ? [name] : [])].map((rest) => `mcp__${rest}`);
}

function toolsOf({ action, effect }: Permission): string[] {
  if (!isName(action)) return [];
  // `load_skill` stays under a role unless a rule names it.
  if (action === "*") return ["*", "load_skill"];
  if (ACTIONS.has(action)) return [...builtInTools(action), action];
  const own = effect === "allow" ? [action] : toolsToDeny(action);
  return [...own, ...builtInTools(action), ...(action.startsWith("mcp__") ? [] : mcpPatterns(action))];
}

/** The tools that `permissions` allow by name. */
export const toolsSwitchedOn = (permissions: readonly Permission[]): string[] =>
  permissions
    .filter(({ action, effect }) => effect !== "deny" && !isWildcard(action))
    .flatMap(toolsOf)
    .filter((tool) => tool !== "powershell");

/** With `eachToolAlone`, `edit` and `write` are two tools rather than one permission. */
export function toolRules(permissions: readonly Permission[], out: Output, { eachToolAlone = false } = {}): ToolRule[] {
  return permissions.flatMap((permission, index): ToolRule[] => {
    const { action, resource, effect } = permission;
    if (action === OUTSIDE) return [];
    const tools = eachToolAlone ? [action] : toolsOf(permission);
    const isBuiltIn = ACTIONS.has(action) || action === "*";
    if (resource === "*") return [(isBuiltIn ? silentRule : rule)(effect, action, tools, out.origin)];

    // Only OpenCode's own tools have a resource that a wildcard action could match.
    const reached = isWildcard(action) ? builtInTools(action) : tools;
    const scoped = SCOPED_TOOLS.filter((tool) => reached.includes(tool));
    const rules = scoped.map((tool) => scopedRule(permission, tool, out));
    const unscoped = reached.filter((tool) => !scoped.includes(tool));
    const isWhole = scoped.length > 0 && !isWildcard(action);
    const changesNothing =
      effect === "allow" && permissions.slice(0, index).every((earlier) => !limits(earlier, action));
    if (!isWhole && !changesNothing) {
      const outcome = effect === "allow" ? "so that rule allows nothing" : "so the whole tool is taken away";
      out.warn("TOOL_REMOVED", `cannot hold ${action} to "${resource}", ${outcome}`);
    }
    // This includes PowerShell, whose lines we cannot judge.
    return effect === "allow" || !unscoped.length
      ? rules
      : [...rules, silentRule("deny", action, unscoped, out.origin)];
  });
}

const limits = (earlier: Permission, action: string): boolean =>
  earlier.effect !== "allow" && (matchesWildcard(earlier.action, action) || isWildcard(action));

function scopedRule({ resource, effect }: Permission, tool: string, out: Output): ToolRule {
  const path = resource.replaceAll("\\", "/").replace(/^\$HOME(?=\/|$)/, "~");
  const scope = notTheSandbox(tool === "bash" ? resource : path.replace(/^\.\/(?=.)/, ""));
  return { ...silentRule(effect, tool, [tool], out.origin), scope, wildcard: true };
}

/** `external_directory` is a second check, which a path outside the project must pass besides its tool's own. */
export function outsideRules(permissions: readonly Permission[], out: Output): ToolRule[] {
  const matching = permissions.filter(({ action }) => matchesWildcard(action, OUTSIDE));
  const lastForAll = matching.findLastIndex(({ resource }) => resource === "*");
  const inForce = matching.slice(Math.max(lastForAll, 0));
  if (inForce.every(({ effect }) => effect === "allow")) return [];

  const fileTools = [...GROUPS.read, ...GROUPS.write];
  const rules = inForce.flatMap((permission) =>
    permission.resource === "*"
      ? silentRule(permission.effect, OUTSIDE, fileTools, out.origin)
      : fileTools.map((tool) => scopedRule(permission, tool, out)),
  );
  rules.push({ ...silentRule("allow", OUTSIDE, fileTools, out.origin), scope: "**" });

  // We cannot tell which paths a command touches. A wildcard action has said what it means for the shell already.
  const effects = inForce.filter(({ action }) => action === OUTSIDE).map(({ effect }) => effect);
  const strictest = (["deny", "ask"] satisfies Effect[]).find((effect) => effects.includes(effect));
  if (!strictest) return rules;
  const outcome = strictest === "deny" ? "this role goes without a shell" : "every command is asked about";
  out.warn("TOOL_REMOVED", `cannot hold commands to ${OUTSIDE}, so ${outcome}`);
  return [...rules, silentRule(strictest, "bash", GROUPS.shell, out.origin)];
}
