// What is special about tool selectors: groups, other agents' names for tools, and scopes.
import { didYouMean, nearest, type Problem, RoleError, warning } from "../util/errors.ts";
import { checkPatterns } from "../util/patterns.ts";
import { SANDBOX, type ToolRule, writeRule } from "./rules.ts";
import { itemsOf, type Origin, parseSelectors, selectorsFor } from "./selectors.ts";

export const GROUPS = {
  read: ["read", "grep", "find", "ls"],
  write: ["edit", "write"],
  shell: ["bash", "powershell"],
  web: ["web_search", "web_fetch", "websearch", "webfetch", "fetch_content", "get_search_content", "code_search"],
  mcp: ["mcp__*", "mcp", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"],
};
const PATH_TOOLS = [...GROUPS.read, ...GROUPS.write];
export const BUILT_IN_TOOLS = [...PATH_TOOLS, ...GROUPS.shell];

/** Tools that stay under every role that does not take them away by name. */
export const ROLE_TOOLS = ["switch_role", "load_skill", "list_roles"];

/** Off unless a role names it. */
export const PROPOSE_TOOL = "propose_role";

/** Pi's ways to tools that are not declared. */
export const GATEWAYS = ["codemode", "tool_search"];

/** Each tool of another package that starts agents, and the argument that names the agent. */
export const LAUNCHERS = new Map([
  ["subagent", "agent"],
  ["subagent_launch", "agent"],
  ["Agent", "subagent_type"],
  ["SubagentWorkflow", ""],
  ["workflow", ""],
  ["subagents_run", ""],
]);

const SEARCH = ["grep", "find", "ls"];

/** Claude Code, OpenCode, Copilot and kit names. Each also keeps its own name, which an extension may register. */
const OTHER_NAMES = new Map<string, readonly string[]>(
  Object.entries({
    glob: ["find"],
    filesearch: ["find"],
    textsearch: ["grep"],
    list: ["ls"],
    listdirectory: ["ls"],
    readfile: ["read"],
    view: ["read"],
    search: SEARCH,
    codebase: GROUPS.read,
    multiedit: ["edit"],
    patch: ["edit"],
    editfiles: GROUPS.write,
    createfile: ["write"],
    shell: ["bash"],
    execute: ["bash"],
    terminal: ["bash"],
    runcommands: ["bash"],
    runinterminal: ["bash"],
    task: ["delegate"],
    agent: ["delegate"],
    runsubagent: ["delegate"],
    skill: ["load_skill"],
    lsp: [],
    web: GROUPS.web,
    fetch: ["web_fetch", "webfetch", "fetch_content"],
    webfetch: ["web_fetch", "fetch_content"],
    websearch: ["web_search"],
    "read files": GROUPS.read,
    "write files": GROUPS.write,
  }),
);

export const isKnownTool = (name: string): boolean =>
  OTHER_NAMES.has(name) || [...ROLE_TOOLS, ...Object.values(GROUPS).flat()].includes(name);

function expand(name: string, origin: Origin): string[] {
  if (name.startsWith("group:")) {
    const group = Object.entries(GROUPS).find(([key]) => `group:${key}` === name)?.[1];
    if (group) return group;
    const groups = Object.keys(GROUPS).map((key) => `group:${key}`);
    throw new RoleError("INVALID_ROLE", `unknown tool group "${name}".${didYouMean(nearest(name, groups))}`, origin);
  }
  const [, extensionTool] = /^ext:[^/]+\/(.+)$/.exec(name) ?? [];
  if (extensionTool) return [extensionTool];

  // Copilot writes both its own tool sets and MCP servers as `set/tool`.
  const [, set = "", member = ""] = /^(read|search|edit|execute|web|agent)\/(.+)$/.exec(name) ?? [];
  if (set) return expand(member === "*" ? set : member, origin);
  const [, server, tool = "*"] =
    /^(?:mcp:|(?=.*\/))([\w.-]+)(?:\/([^/]+))?$/.exec(name) ?? /^mcp__([\w.-]+?)(?:__(.+))?$/.exec(name) ?? [];
  // Pi turns every other character of an MCP tool's name into `_`.
  if (server) return [`mcp__${server}__${tool}`.replace(/[.-](?![^[]*\])/g, "_")];
  return [name, ...(OTHER_NAMES.get(name) ?? [])];
}

export function parseTools(value: unknown, origin: Origin, warnings: Problem[]): ToolRule[] {
  const items = itemsOf(value);
  checkPatterns(items, origin);
  // `?x` is read as `!x` is, and then marked.
  return (items.length ? items : ["none"]).flatMap((item) =>
    parseSelectors([item.replace(/^\?/, "!")], origin).flatMap((selector) =>
      toRules(item.startsWith("?") ? { ...selector, ask: true } : selector, origin, warnings),
    ),
  );
}

function toRules({ scope, ...rule }: ToolRule, origin: Origin, warnings: Problem[]): ToolRule[] {
  const { text, allow } = rule;
  const patterns = rule.patterns.flatMap((name) => expand(name, origin));
  if (!allow && /[\s;|&]/.test(text) && !isKnownTool(text.toLowerCase())) {
    throw new RoleError("INVALID_ROLE", `"${text}" is not one tool's name. Put commas between tools.`, origin);
  }
  // The other shell would be a way round whatever holds `bash` back.
  const otherShell = !allow && patterns.includes("bash") ? selectorsFor(false, ["powershell"], rule.from) : [];
  if (scope === undefined || scope === "*") return [...otherShell, { ...rule, patterns }];

  const written = writeRule({ ...rule, scope });
  const scoped = patterns.filter((name) => scope && (name === "bash" || PATH_TOOLS.includes(name)));
  if (!scoped.length) {
    warnings.push(warning("TOOL_REMOVED", `${written} cannot be enforced, so ${text} is taken away.`, origin));
    // A grant of nothing, not a denial: a list with only denials would start from everything.
    return [{ ...rule, ask: undefined, patterns: allow ? [] : patterns }];
  }
  if (!scoped.includes("bash")) return [{ ...rule, patterns: scoped, scope: normalPath(scope) }];

  if (scope.startsWith("@") && (scope !== SANDBOX || !allow)) {
    throw new RoleError("INVALID_ROLE", `cannot read ${written}. The sandbox is written bash(${SANDBOX}).`, origin);
  }
  // Claude Code writes `git diff:*`.
  const command = scope.replace(/:\*$/, " *");
  if (allow && /\S\*|\*./.test(command)) {
    warnings.push(
      warning("NO_MATCH", `in ${written}, only a last \`*\` after a space stands for other words.`, origin),
    );
  }
  return [...otherShell, { ...rule, patterns: scoped, scope: command }];
}

const normalPath = (scope: string): string => scope.replace(/^\.\//, "").replace(/\/$/, "/**");
