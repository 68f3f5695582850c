// What is special about tool selectors: groups, other agents' names for tools, and scopes.
import { didYouMean, nearest, type Problem, RoleError, warning } from "../util/errors.ts";
import { checkPatterns, isPattern } from "../util/patterns.ts";
import { SANDBOX, type ToolRule, writeRule } from "./rules.ts";
import { applies, itemsOf, type Origin, parseSelectors, selectorsFor, splitList, unquote } from "./selectors.ts";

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

/** Every tool that starts an agent, in lower case. */
export const DELEGATING = ["delegate", ...[...LAUNCHERS.keys()].map((name) => name.toLowerCase())];

export const SEARCH_TOOLS = ["grep", "find", "ls"];
export const READING_TOOLS = [...GROUPS.read, ...GROUPS.web];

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
    search: SEARCH_TOOLS,
    codebase: GROUPS.read,
    multiedit: ["edit"],
    patch: ["edit"],
    editfiles: GROUPS.write,
    createfile: ["write"],
    create: ["write"],
    shell: ["bash"],
    execute: ["bash"],
    terminal: ["bash"],
    runcommands: ["bash"],
    runinterminal: ["bash"],
    task: ["delegate"],
    agent: ["delegate"],
    runsubagent: ["delegate"],
    "custom-agent": ["delegate"],
    skill: ["load_skill"],
    web: GROUPS.web,
    fetch: ["web_fetch", "webfetch", "fetch_content"],
    webfetch: ["web_fetch", "fetch_content"],
    websearch: ["web_search"],
    "read files": GROUPS.read,
    "write files": GROUPS.write,
  }),
);

/** Other programs' own tools and permissions that Pi has nothing like. */
const NOT_IN_PI =
  `lsp todo todowrite todoread question askuserquestion doom_loop plan_enter plan_exit apply_patch browser
  notebookedit notebookread enterplanmode exitplanmode enterworktree exitworktree bashoutput killshell killbash monitor
  slashcommand toolsearch sendmessage taskcreate taskget tasklist taskupdate taskoutput taskstop teamcreate teamdelete
  croncreate crondelete cronlist schedulewakeup artifact listmcpresourcestool readmcpresourcetool`.split(/\s+/);

export const isKnownTool = (name: string): boolean =>
  OTHER_NAMES.has(name) || [...ROLE_TOOLS, ...DELEGATING, ...NOT_IN_PI, ...Object.values(GROUPS).flat()].includes(name);

/** Pi turns every other character of an MCP tool's name into `_`. */
export const mcpName = (server: string, tool: string): string =>
  `mcp__${server}__${tool}`.toLowerCase().replace(/[.-](?![^[]*\])/g, "_");

const EXTENSION_TOOL = /^ext:([^/]+)(?:\/(.+))?$/;

function expand(name: string, origin: Origin): string[] {
  if (name.startsWith("group:")) {
    const group = Object.entries(GROUPS).find(([key]) => `group:${key}` === name)?.[1];
    if (group) return group;
    const groups = Object.keys(GROUPS).map((key) => `group:${key}`);
    throw new RoleError("INVALID_ROLE", `unknown tool group "${name}".${didYouMean(nearest(name, groups))}`, origin);
  }
  return toolsNamed(name);
}

/** The tools that a lower-case name stands for, in whichever program's spelling. */
function toolsNamed(name: string): string[] {
  const [, , extensionTool] = EXTENSION_TOOL.exec(name) ?? [];
  if (extensionTool) return [extensionTool];

  // Copilot writes both its own tool sets and MCP servers as `set/tool`.
  const [, set = "", member = ""] = /^(read|search|edit|execute|web|agent)\/(.+)$/.exec(name) ?? [];
  if (set) return toolsNamed(member !== "*" ? member : set === "edit" ? "editfiles" : set);
  const [, server, tool = "*"] =
    /^(?:mcp:|(?=.*\/))([\w.-]+)(?:\/([^/]+))?$/.exec(name) ?? /^mcp__([\w.-]+?)(?:__(.+))?$/.exec(name) ?? [];
  if (server) return [mcpName(server, tool)];
  if (/^mcp__[\w*.-]+$/.test(name)) return [name.replace(/[.-]/g, "_")];
  return [name, ...(OTHER_NAMES.get(name) ?? [])];
}

/** What another program's denial of `name` must take: the tool, and every other way to do the same. */
export function toolsToDeny(name: string): string[] {
  const tools = toolsNamed(name.toLowerCase());
  const delegates = tools.includes("delegate") || tools.includes("subagent");
  return [...tools, ...(tools.includes("bash") ? GROUPS.shell : []), ...(delegates ? DELEGATING : [])];
}

/** `respell` turns a rule in another program's spelling into ours, before its scope is checked. */
export function parseTools(
  value: unknown,
  origin: Origin,
  warnings: Problem[],
  respell = (rule: ToolRule): ToolRule[] => [rule],
): ToolRule[] {
  const items = itemsOf(value);
  checkPatterns(items, origin);
  // `?x` is read as `!x` is, and then marked.
  return (items.length ? items : ["none"]).flatMap((item) =>
    parseSelectors([item.replace(/^\?/, "!")], origin)
      .flatMap(eachScope)
      .flatMap((selector) => respell(item.startsWith("?") ? { ...selector, ask: true } : selector))
      .flatMap((rule) => toRules(rule, origin, warnings)),
  );
}

/** What holds back is read as it was meant, since a slip would hold nothing: `!read(.env, "$HOME/.ssh/**")`. */
function eachScope(rule: ToolRule): ToolRule[] {
  const { allow, scope, text } = rule;
  if (allow || !scope) return [rule];
  const isCommand = /bash|shell/i.test(text);
  // A comma may also be part of a name or an option, as in `cut -d, *`.
  const isList = !isCommand || /\*["']?,|[\w"'], ["']?[a-z]/i.test(scope);
  const parts = isList ? splitList(scope) : [];
  const whole = parts.length > 1 && /, /.test(scope) ? [] : [/^(["'])[^"']*\1$/.test(scope) ? unquote(scope) : scope];
  const scopes = [...whole, ...parts].map((each) => (isCommand ? each : each.replace(/^\$(HOME\b|\{HOME\})/, "~")));
  return [...new Set(scopes)].map((each) => ({ ...rule, scope: each }));
}

function toRules({ scope, ...rule }: ToolRule, origin: Origin, warnings: Problem[]): ToolRule[] {
  const { text, allow } = rule;
  const patterns = rule.patterns.flatMap((name) => expand(name, origin));
  if (!allow && /[\s;|&]/.test(text) && !isKnownTool(text.toLowerCase())) {
    throw new RoleError("INVALID_ROLE", `"${text}" is not one tool's name. Put commas between tools.`, origin);
  }
  const [, source, extensionTool] = EXTENSION_TOOL.exec(text.toLowerCase()) ?? [];
  if (source && allow) rule.source = source;
  // An extension can register a tool at any time, and a denial must hold for that one too.
  else if (source && !extensionTool) {
    throw new RoleError("INVALID_ROLE", `cannot hold back all of ${text}. Name its tools, or use a pattern.`, origin);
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
  if (allow && !rule.wildcard && /\S\*|\*./.test(command)) {
    warnings.push(
      warning("NO_MATCH", `in ${written}, only a last \`*\` after a space stands for other words.`, origin),
    );
  }
  return [...otherShell, { ...rule, patterns: scoped, scope: command }];
}

/** For a scope that names a file: as `@sandbox` it would stand for every call. */
export const notTheSandbox = (scope: string): string => (scope === SANDBOX ? `./${scope}` : scope);

const normalPath = (scope: string): string => notTheSandbox(scope.replace(/^\.\//, "").replace(/\/$/, "/**"));

/** `list`, with each `ext:NAME` standing for the tools that the extension has now, and `ext:NAME/tool` for no other's. */
export function withExtensionTools(
  list: ToolRule[],
  tools: readonly { name: string; sources?: string[] }[],
): ToolRule[] {
  return list.map((rule) => {
    const { source, text } = rule;
    if (!source) return rule;
    const candidates = text.includes("/") ? tools.filter(({ name }) => applies(rule, name.toLowerCase())) : tools;
    // A tool that is not there yet is known only by its name. An extension for MCP registers its tools late.
    if (!candidates.length && !rule.patterns.some(isPattern)) return rule;
    const names = candidates.filter(({ sources }) => sources?.includes(source)).map(({ name }) => name.toLowerCase());
    return { ...rule, patterns: names.length ? names : [`ext:${source}`] };
  });
}
