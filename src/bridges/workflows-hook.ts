// Fills in a workflow agent's configuration from its role.
import { loadCatalog } from "../catalog/catalog.ts";
import { findProjects, type Project, type Workspace } from "../catalog/project.ts";
import { namesOfExtension } from "../prepare/extension-names.ts";
import { type AgentOptions, prepareAgent } from "../prepare/prepare.ts";
import { itemsOf, parseSelectors, selects, startsOpen } from "../role/selectors.ts";
import type { Library } from "../session/library.ts";
import type { Caller } from "../subagents/preparation.ts";
import { isRecord } from "../util/text.ts";
import { portableTools, portableUnder } from "./portable.ts";

export interface Configuration {
  label?: string;
  model?: string;
  tools: string[];
  skills: string[];
  extensions: string[];
  contextFiles?: string[];
  systemPrompt?: string;
  systemPromptAppend: string;
  settings?: Record<string, unknown>;
}

export interface HookContext {
  options: Partial<AgentOptions> & {
    extensions?: string[];
    systemPrompt?: string;
    systemPromptAppend?: string;
    extensionSettings?: Record<string, unknown>;
  };
  cwd: string;
  projectCwd?: string;
  projectTrusted: boolean;
  defaults: { model: { provider: string; model: string } };
  capabilities: Record<"tools" | "skills" | "extensions", string[]>;
  availableModels: ReadonlySet<string>;
  signal: AbortSignal;
}

export interface Uses {
  library: Library;
  caller(): Caller;
}

/** Those of `names` that a list of theirs leaves. Their lists start from everything. */
function leftBy(theirs: readonly string[], names: readonly string[]): string[] {
  const list = parseSelectors(["*", ...theirs], { from: "the workflow" });
  return names.filter((name) => selects(list, name));
}

export function configure({ library, caller }: Uses, configuration: Configuration, context: HookContext): void {
  const { options, capabilities, defaults } = context;
  const { ceilings } = caller();
  const tools = capabilities.tools.map((name) => ({ name, on: true }));
  context.signal.throwIfAborted();
  if (options.role === undefined) {
    const lists = ceilings.flatMap((ceiling) => (ceiling.narrows ? ceiling.lists : []));
    if (lists.length) configuration.tools = ["!*", ...leftBy(configuration.tools, portableUnder(lists, tools))];
    return;
  }

  const agent = prepareAgent(
    { role: options.role, parameters: options.parameters },
    library.context({
      catalog: loadCatalog(workspaceOf(context, library.inventory.workspace())),
      tools,
      skills: library.inventory.skills().filter(({ name }) => capabilities.skills.includes(name)),
      extensions: capabilities.extensions.map((path) => ({ path, names: namesOfExtension(path) })),
      models: [...context.availableModels],
      currentModel: `${defaults.model.provider}/${defaults.model.model}`,
      ceilings,
      subagent: true,
    }),
  );
  // The workflow's settings are no ceiling: they come before the role's selectors, so they decide what the role does
  // not mention. The call comes after, and can only take tools away.
  const own = agent.limits[0] ?? [];
  const theirTools = startsOpen(own) ? configuration.tools : itemsOf(options.tools);
  configuration.tools = ["!*", ...leftBy(theirTools, portableTools(agent.tools))];
  const theirSkills = startsOpen(agent.skillSelectors) ? configuration.skills : [];
  configuration.skills = [
    "!*",
    ...leftBy(
      theirSkills,
      agent.skills.map(({ name }) => name),
    ),
    ...itemsOf(options.skills),
  ];
  if (agent.extensionSelectors.length) {
    const theirs = startsOpen(agent.extensionSelectors) ? configuration.extensions : itemsOf(options.extensions);
    configuration.extensions = ["!*", ...leftBy(theirs, agent.extensions ?? [])];
  }

  configuration.label ??= agent.role;
  if (agent.contextFiles) configuration.contextFiles ??= agent.contextFiles;
  if (agent.model || agent.thinking) {
    const model = agent.model ?? `${defaults.model.provider}/${defaults.model.model}`;
    configuration.model ??= agent.thinking ? `${model}:${agent.thinking}` : model;
  }
  const replaces = agent.systemPromptMode === "replace" && options.systemPrompt === undefined;
  const systemPrompt = replaces ? agent.instructions : options.systemPrompt;
  if (systemPrompt !== undefined) configuration.systemPrompt = systemPrompt;
  const appended = [configuration.systemPromptAppend, !replaces && agent.instructions, options.systemPromptAppend];
  configuration.systemPromptAppend = appended.filter(Boolean).join("\n\n");
  if (isRecord(options.extensionSettings))
    configuration.settings = { ...configuration.settings, ...options.extensionSettings };
}

/** A project other than this conversation's has not been trusted here. */
function workspaceOf({ projectCwd, cwd: agentCwd, projectTrusted }: HookContext, here: Workspace): Workspace {
  const cwd = projectCwd ?? agentCwd;
  const project = (root: string): Project => ({
    root,
    trust: projectTrusted
      ? ([here, ...here.projects].find((each) => each.root === root)?.trust ?? "limited")
      : "untrusted",
  });
  const { root, folders } = findProjects(cwd);
  return { ...here, ...project(root), cwd, projects: folders.map(project) };
}
