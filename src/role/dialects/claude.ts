// Claude Code's subagents. Its names for tools are in ../tools.ts.
import { matchesWildcard } from "../../util/patterns.ts";
import type { ToolRule } from "../rules.ts";
import { READING_TOOLS, toolsToDeny } from "../tools.ts";
import { isCopilotFile } from "./copilot.ts";
import { type Dialect, keepOnly, mapOf, plainItems, plainKey, type Row, rule, thinkingLevel } from "./dialect.ts";
import { wildcardsOf } from "./regex.ts";

/** A list of tools to deny, which the subagent packages have too. */
export const deniedTools: Row = (value, out) => {
  const items = plainItems(value, out).filter((item) => !/^(none|false)$/i.test(item));
  const rules = items.map((item) => {
    const [, name, scope] = /^([\w*./:-]+)\s*(\(.*\))?$/s.exec(item) ?? [];
    if (!name) return out.refuse(`has "${item}", which is not one tool's name. Put commas between tools`);
    if (scope && scope !== "(*)") {
      out.warn("TOOL_REMOVED", `takes all of ${name} away, as in Claude Code. For less, put \`!${item}\` in \`tools\``);
    }
    return rule("deny", name, toolsToDeny(name), out.origin);
  });
  out.restrict(rules);
};

/** The tools of Claude Code's that Pi has under some name. */
const TOOLS = "bash powershell read edit multiedit write grep glob ls agent task skill webfetch websearch".split(" ");

/** The names and patterns that a hook's matcher stands for: a list, or else a regular expression. */
function guardedBy(matcher: unknown): string[] {
  if (typeof matcher !== "string" || !/[a-z]/i.test(matcher)) return ["*"];
  if (/^[\w\s,|-]+$/.test(matcher)) return matcher.split(/[\s,|]+/).filter(Boolean);
  const wildcards = wildcardsOf(matcher.toLowerCase()) ?? ["*"];
  // Pi has `_` for the `-` in an MCP server's name.
  const spellings = wildcards.flatMap((wildcard) => [wildcard, wildcard.replace(/[.-]/g, "_")]);
  return spellings.flatMap((wildcard) => [wildcard, ...TOOLS.filter((name) => matchesWildcard(wildcard, name))]);
}

/** Hooks that may refuse a call. Pi does not run them, so the calls that they guard must not run either. */
const guardingHooks: Row = (value, out) => {
  const hooks = [value ?? []].flat();
  // VS Code runs a hook for every tool, whatever its matcher says.
  const names = hooks.flatMap((hook) => guardedBy(isCopilotFile(out) ? "*" : mapOf(hook).matcher));
  if (names.includes("*")) out.remove(["*"], "any tools");
  else if (names.length) out.remove(names.flatMap(toolsToDeny), [...new Set(names)].join(", "));
};

const hooks: Row = (value, out) => {
  const events = [value].flat().flatMap((item) => Object.entries(mapOf(item)));
  const guarding = events.filter(([event]) => ["pretooluse", "permissionrequest"].includes(plainKey(event)));
  // An event with nothing under it has lost its indentation, and with it its matcher.
  guardingHooks(
    guarding.flatMap(([, list]) => list ?? {}),
    out,
  );
};

const permissionMode: Row = (value, out) => {
  const mode = plainKey(String(value ?? "default"));
  // These only say when Claude Code asks, and Pi's own way is not to.
  if (["default", "manual", "acceptedits", "auto", "bypasspermissions"].includes(mode)) return;
  keepOnly(READING_TOOLS, out);
  // `dontAsk` refuses all that Claude Code's settings have not approved, and we do not read those.
  if (mode !== "plan") out.warn("TOOL_REMOVED", `${value} cannot be enforced, so this role keeps only reading tools`);
};

export const claude: Dialect = {
  restrictions: {
    disallowedTools: deniedTools,
    // What people write for it from memory.
    ...Object.fromEntries(["disabled", "denied", "deny", "blocked"].map((word) => [`${word}Tools`, deniedTools])),
    permissionMode,
  },
  keys: {
    hooks,
    PreToolUse: guardingHooks,
    effort: thinkingLevel,
    omitClaudeMd: (value, out) => value === true && out.suggest("contextFiles", "none"),
  },
  ignored: ["memory", "initialPrompt", "experimental", "agent", "context"],
};

/** A rule in Claude Code's spelling, such as `Bash(npm run test*)` or `Edit(/src/**)`, with its meaning there. */
export function withClaudeScopes(written: ToolRule): ToolRule[] {
  const { allow, text, scope } = written;
  if (!scope || scope === "*") return [written];
  if (/^(Read|Edit|MultiEdit|Write|Grep|Glob)$/.test(text)) {
    // Claude Code has no `!` or `?` here, so a `/a` after one may be ours, which is absolute.
    const asOurs = !allow && /^\/[^/]/.test(scope) ? [scope] : [];
    return [...pathScopes(scope), ...asOurs].map((path) => ({ ...written, scope: path }));
  }
  const command = scope.replace(/:\*$/, " *");
  // Our own scopes have a last ` *` too. A `?` is a plain character there, which a wildcard could not say.
  if (!allow || text !== "Bash" || !command.replace(/ \*$/, "").includes("*") || command.includes("?"))
    return [written];
  // Beside another `*`, a last one stands for at least one more word.
  return [{ ...written, scope: command.replace(/ \*$/, " ?*"), wildcard: true }];
}

/** Paths are as in .gitignore: `//a` is absolute, `/a` is in the project, and `*.md` is at any depth. */
function pathScopes(scope: string): string[] {
  const path = scope.startsWith("/") ? scope.slice(1) : /^~$|\/|\*\*/.test(scope) ? scope : `**/${scope}`;
  const mayBeFolder = /(^|\/)\.?[^/.*]+$/.test(path);
  return mayBeFolder ? [path, `${path}/**`] : [path];
}
