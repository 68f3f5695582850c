// A second Pi conversation in this process, through Pi's SDK.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  type AgentSession,
  type CreateAgentSessionOptions,
  createAgentSession,
  createEventBus,
  DefaultResourceLoader,
  type ExtensionAPI,
  type ExtensionContext,
  type ExtensionFactory,
  getAgentDir,
  loadProjectContextFiles,
  type PromptOptions,
  type SessionManager,
  SettingsManager,
  type Skill,
} from "@mariozechner/pi-coding-agent";
import type { Thinking } from "../role/schema.ts";
import { BUILT_IN, settingsFor } from "./extensions.ts";
import type { Flags } from "./flags.ts";
import { answerClaim, CLAIM_EVENT, type Model } from "./host.ts";
import { trustedByPi } from "./trust.ts";
import { IS_CURRENT } from "./version.ts";

export interface ChildSetup {
  model: Model;
  thinking?: Thinking;
  extensions: string[];
  skills: Skill[];
  /** Which of `global`, `project` and `cwd` to keep; all if absent. */
  contextFiles?: string[];
  /** In place of Pi's own prompt. */
  systemPrompt?: string;
  settings: SettingsManager;
  transcript: SessionManager;
  /** Our side of the child. It loads last, so its guard sees each call as other extensions leave it. */
  factory: ExtensionFactory;
}

export type Image = NonNullable<PromptOptions["images"]>[number];

export interface Child {
  session: AgentSession;
  /** Runs `text` as it stands, to the end. */
  prompt(text: string, images?: Image[]): Promise<void>;
  close(): Promise<void>;
}

/** The parent's settings. On current Pi they are a copy, which reads no file and can write none. */
export const childSettings = (pi: ExtensionAPI, ctx: ExtensionContext): SettingsManager =>
  IS_CURRENT ? SettingsManager.inMemory(pi.getSettings(), { projectTrusted: trustedByPi(ctx) }) : settingsFor(ctx);

export async function startChild(ctx: ExtensionContext, flags: Flags, setup: ChildSetup): Promise<Child> {
  const resourceLoader = await loadResources(ctx, flags, setup);
  const { extensions, errors, runtime } = resourceLoader.getExtensions();
  // The one that failed may be the user's guard.
  if (errors[0]) throw new Error(`the extension ${errors[0].path} did not load: ${errors[0].error}`);
  for (const [name, value] of flags.unknownFlags ?? []) {
    const type = extensions.find((extension) => extension.flags.has(name))?.flags.get(name)?.type;
    if (type) runtime.flagValues.set(name, type === "boolean" || value);
  }
  // The models are shared with the parent, whose providers must not be replaced by those of a short-lived copy.
  Object.assign(runtime, {
    pendingProviderRegistrations: [],
    pendingNativeProviderRegistrations: [],
    pendingVirtualModelRegistrations: [],
  });

  const models = IS_CURRENT
    ? { modelRuntime: (ctx.modelRegistry as unknown as { runtime: CreateAgentSessionOptions["modelRuntime"] }).runtime }
    : { modelRegistry: ctx.modelRegistry, authStorage: Reflect.get(ctx.modelRegistry, "authStorage") };
  const { session } = await createAgentSession({
    ...models,
    cwd: ctx.cwd,
    agentDir: getAgentDir(),
    model: setup.model,
    thinkingLevel: setup.thinking,
    resourceLoader,
    settingsManager: setup.settings,
    sessionManager: setup.transcript,
  });
  await session.bindExtensions({});

  return {
    session,
    async prompt(text, images) {
      await session.prompt(text, { expandPromptTemplates: false, images });
      // 0.73.1 reports and stores messages from a queue that can outlast the prompt.
      await (IS_CURRENT ? session.waitForIdle() : Reflect.get(session, "_agentEventQueue"));
    },
    async close() {
      await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
      session.dispose();
    },
  };
}

/** The parent has found everything already, so the loader is handed it and pointed at an empty folder. */
async function loadResources(ctx: ExtensionContext, flags: Flags, setup: ChildSetup): Promise<DefaultResourceLoader> {
  const agentDir = getAgentDir();
  const promptFolders = [...(trustedByPi(ctx) ? [join(ctx.cwd, ".pi")] : []), agentDir];
  const promptFile = (name: string) =>
    promptFolders
      .map((folder) => join(folder, name))
      .filter(existsSync)
      .slice(0, 1);
  const kindOf = (path: string) =>
    dirname(path) === agentDir ? ["global"] : dirname(path) === ctx.cwd ? ["cwd", "project"] : ["project"];
  const agentsFiles = (flags.noContextFiles ? [] : loadProjectContextFiles({ cwd: ctx.cwd, agentDir })).filter(
    ({ path }) => kindOf(path).some((kind) => setup.contextFiles?.includes(kind) ?? true),
  );
  const eventBus = createEventBus();
  eventBus.on(CLAIM_EVENT, answerClaim);

  const loader = new DefaultResourceLoader({
    cwd: ctx.cwd,
    agentDir: join(agentDir, "pi-roles", "nothing"),
    settingsManager: SettingsManager.inMemory({}, { projectTrusted: false }),
    eventBus,
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
    additionalExtensionPaths: setup.extensions.filter((path) => !BUILT_IN.has(path)),
    extensionFactories: [
      ...setup.extensions.flatMap((name) => {
        const create = BUILT_IN.get(name);
        return create ? { name, factory: create(), replaceable: true } : [];
      }),
      setup.factory,
    ],
    systemPrompt: flags.systemPrompt ?? promptFile("SYSTEM.md")[0],
    appendSystemPrompt: flags.appendSystemPrompt ?? promptFile("APPEND_SYSTEM.md"),
    systemPromptOverride: (pis) => setup.systemPrompt || pis,
    skillsOverride: () => ({ skills: setup.skills, diagnostics: [] }),
    agentsFilesOverride: () => ({ agentsFiles }),
  });
  await loader.reload();
  return loader;
}
