// Fills in a workflow agent's configuration from its role.
import type { Conversation } from "../agent/conversation.ts";
import { loadCatalog } from "../catalog/catalog.ts";
import { findRoot } from "../catalog/project.ts";
import { namesOfExtension } from "../prepare/extensions.ts";
import { type AgentOptions, prepareAgent, workingTools } from "../prepare/prepare.ts";
import { itemsOf, parseSelectors, selects } from "../role/selectors.ts";
import { portableTools } from "./preparation.ts";

export interface Configuration {
  model?: string;
  tools: string[];
  skills: string[];
  extensions: string[];
  contextFiles?: string[];
  systemPrompt?: string;
  systemPromptAppend: string;
}

export interface HookContext {
  options: Partial<AgentOptions>;
  cwd: string;
  projectCwd?: string;
  projectTrusted: boolean;
  defaults: { model: { provider: string; model: string } };
  capabilities: Record<"tools" | "skills" | "extensions", string[]>;
  availableModels: ReadonlySet<string>;
  signal: AbortSignal;
}

export function configure(conversation: Conversation, configuration: Configuration, context: HookContext): void {
  const { options, capabilities, defaults } = context;
  const ceilings = conversation.ceilings();
  const tools = capabilities.tools.map((name) => ({ name, on: true }));
  // Their lists start from everything. Ours go in whole, less whatever their settings and the call took away.
  const within = (names: string[], theirs: string[]) => {
    const list = parseSelectors(["*", ...theirs], { from: "the workflow" });
    return ["!*", ...names.filter((name) => selects(list, name))];
  };
  if (options.role === undefined) {
    const limits = ceilings.flatMap((ceiling) => (ceiling.narrows ? ceiling.limits : []));
    if (limits.length) configuration.tools = within(portableTools(workingTools(limits, tools)), configuration.tools);
    return;
  }

  const here = conversation.host.workspace(conversation.ctx);
  const cwd = context.projectCwd ?? context.cwd;
  const root = findRoot(cwd);
  const trust = !context.projectTrusted ? "untrusted" : root === here.root ? here.trust : "limited";
  const agent = prepareAgent(
    { role: options.role, parameters: options.parameters },
    {
      catalog: loadCatalog({
        ...here,
        cwd,
        root,
        trust,
        projectSettings: trust === "untrusted" || root !== here.root ? [] : here.projectSettings,
      }),
      tools,
      skills: conversation.host.skills().filter(({ name }) => capabilities.skills.includes(name)),
      extensions: capabilities.extensions.map((path) => ({ path, names: namesOfExtension(path) })),
      models: [...context.availableModels],
      ceilings,
      subagent: true,
      signal: context.signal,
    },
  );
  configuration.tools = within(portableTools(agent.tools), configuration.tools);
  configuration.skills = [
    ...within(
      agent.skills.map(({ name }) => name),
      configuration.skills,
    ),
    ...itemsOf(options.skills),
  ];
  if (agent.extensionSelectors.length)
    configuration.extensions = within(agent.extensions ?? [], configuration.extensions);
  if (agent.contextFiles) configuration.contextFiles ??= agent.contextFiles;
  if (agent.model || agent.thinking) {
    const model = agent.model ?? `${defaults.model.provider}/${defaults.model.model}`;
    configuration.model ??= agent.thinking ? `${model}:${agent.thinking}` : model;
  }
  if (agent.systemPromptMode === "replace") configuration.systemPrompt = agent.instructions;
  else
    configuration.systemPromptAppend = [configuration.systemPromptAppend, agent.instructions]
      .filter(Boolean)
      .join("\n\n");
}
