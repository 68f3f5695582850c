// What is special about tool selectors: groups, other agents' names for tools, and scopes.
import { didYouMean, nearest, type Problem, RoleError, warning } from "../util/errors.ts";
import { type Origin, parseSelectors, type Selector } from "./selectors.ts";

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

export function parseTools(value: unknown, origin: Origin, warnings: Problem[]): Selector[] {
  return parseSelectors(value, origin).flatMap(({ scope, ...selector }): Selector[] => {
    const { text, allow } = selector;
    const patterns = selector.patterns.flatMap((name) => expand(name, origin));
    if (!allow && /[\s;|&]/.test(text) && !isKnownTool(text.toLowerCase())) {
      throw new RoleError("INVALID_ROLE", `"${text}" is not one tool's name. Put commas between tools.`, origin);
    }
    if (scope === undefined || scope === "*") return [{ ...selector, patterns }];

    const scoped = patterns.filter((name) => allow && scope && (name === "bash" || PATH_TOOLS.includes(name)));
    if (!scoped.length) {
      const written = `${allow ? "" : "!"}${text}(${scope})`;
      warnings.push(warning("TOOL_REMOVED", `${written} cannot be enforced, so ${text} is taken away.`, origin));
      // A grant of nothing, not a denial: a list with only denials would start from everything.
      return [{ ...selector, patterns: allow ? [] : patterns }];
    }
    // Claude Code writes `git diff:*`.
    const normal = scoped.includes("bash") ? scope.replace(/:\*$/, " *") : normalPath(scope);
    if (scoped.includes("bash") && /\S\*|\*./.test(normal)) {
      warnings.push(
        warning("NO_MATCH", `in ${text}(${scope}), only a last \`*\` after a space stands for other words.`, origin),
      );
    }
    return [{ ...selector, patterns: scoped, scope: normal }];
  });
}

const normalPath = (scope: string): string => scope.replace(/^\.\//, "").replace(/\/$/, "/**");
