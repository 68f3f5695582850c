// A second Pi conversation in this process, through Pi's SDK. It is built from what its parent has loaded, and reads
// no settings and finds no extensions by itself.
import { basename, dirname, join, relative } from "node:path";
import {
  type AgentSession,
  createAgentSession,
  createEventBus,
  DefaultResourceLoader,
  type ExtensionFactory,
  type ExtensionUIContext,
  type SessionManager,
  SettingsManager,
  type Skill,
  type ToolDefinition,
} from "@mariozechner/pi-coding-agent";
import type { Thinking } from "../role/schema.ts";
import { messageOf, RoleError } from "../util/errors.ts";
import { isBelow, realPath } from "../util/paths.ts";
import { answerClaim, CLAIM_EVENT } from "./claim.ts";
import type { LoadedExtension } from "./extensions.ts";
import type { Jiti } from "./fresh-modules.ts";
import type { Model } from "./host.ts";
import type { Inventory } from "./inventory.ts";

export interface ChildSetup {
  cwd: string;
  /** If it works in `folder`, a copy of `origin`. `notice` tells it so. */
  copy?: { origin: string; folder: string; notice: string };
  model: Model;
  thinking?: Thinking;
  extensions: LoadedExtension[];
  jiti: Jiti;
  skills: Skill[];
  /** Which of `global`, `project` and `cwd` to keep; all if absent. */
  contextFiles?: string[];
  /** In place of Pi's own prompt. */
  systemPrompt?: string;
  /** Whether its extensions may read the project's files, `.pi/mcp.json` among them. */
  projectTrusted: boolean;
  transcript: SessionManager;
  /** Where its extensions' questions go. It is given the UI that does nothing. */
  ui?(silent: ExtensionUIContext): ExtensionUIContext;
  /** Our side of the child. It loads last, so its guard sees each call as other extensions leave it. */
  factory: ExtensionFactory;
}

export async function startChild(inventory: Inventory, setup: ChildSetup): Promise<AgentSession> {
  const [parent, ctx] = [inventory.session(), inventory.ctx()];
  const resourceLoader = await loadResources(inventory, setup);
  const { runtime } = resourceLoader.getExtensions();
  for (const [name, value] of parent.extensionRunner.getFlagValues()) runtime.flagValues.set(name, value);
  // The models are shared with the parent, whose providers must not be replaced by those of a short-lived copy.
  Object.assign(runtime, {
    pendingProviderRegistrations: [],
    pendingNativeProviderRegistrations: [],
    pendingVirtualModelRegistrations: [],
  });

  const { session } = await createAgentSession({
    ...inventory.host.sharedModels(ctx),
    cwd: setup.cwd,
    agentDir: inventory.agentDir,
    model: setup.model,
    thinkingLevel: setup.thinking,
    customTools: toolsOfApp(parent),
    resourceLoader,
    // A copy, which reads no file and can write none.
    settingsManager: SettingsManager.inMemory(Reflect.get(parent.settingsManager, "settings"), {
      projectTrusted: setup.projectTrusted,
    }),
    sessionManager: setup.transcript,
  });
  const uiContext = setup.ui?.(session.extensionRunner.getUIContext());
  await session.bindExtensions(uiContext ? { uiContext, mode: inventory.mode } : {});
  return session;
}

export async function closeChild(session: AgentSession): Promise<void> {
  // One that started nothing here has nothing to clean up. Its hook is for the user's own exit, as an auto-commit is.
  for (const { handlers, tools } of session.resourceLoader.getExtensions().extensions)
    if (!handlers.has("session_start") && !tools.size) handlers.delete("session_shutdown");
  await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
  session.dispose();
}

/** The tools that an app on Pi's SDK has added, or put in place of Pi's own. */
function toolsOfApp(parent: AgentSession): ToolDefinition[] {
  const replacesBuiltIns = Boolean(Reflect.get(parent, "_baseToolsOverride"));
  return parent
    .getAllTools()
    .filter(({ sourceInfo: { source } }) => source === "sdk" || (replacesBuiltIns && source === "builtin"))
    .flatMap(({ name }) => parent.getToolDefinition(name) ?? []);
}

async function loadResources(inventory: Inventory, setup: ChildSetup): Promise<DefaultResourceLoader> {
  const { agentDir } = inventory;
  const parents = inventory.session().resourceLoader;
  const kindsOf = (path: string) =>
    dirname(path) === agentDir ? ["global"] : dirname(path) === inventory.ctx().cwd ? ["cwd", "project"] : ["project"];
  const { copy } = setup;
  const inCopy = (path: string) => {
    if (!copy || dirname(path) === agentDir) return path;
    const folder = realPath(dirname(path));
    return isBelow(copy.origin, folder) ? join(copy.folder, relative(copy.origin, folder), basename(path)) : path;
  };
  const agentsFiles = parents
    .getAgentsFiles()
    .agentsFiles.filter(({ path }) => kindsOf(path).some((kind) => setup.contextFiles?.includes(kind) ?? true))
    .map((file) => ({ ...file, path: inCopy(file.path) }));
  const eventBus = createEventBus();
  eventBus.on(CLAIM_EVENT, answerClaim);

  // The one that fails may be the user's guard, so no child starts without it.
  const notLoaded = (path: string, cause: string) => new Error(`the extension ${path} did not load: ${cause}`);
  const factories: ExtensionFactory[] = [];
  for (const { path, forChild } of setup.extensions) {
    const refuse = (error: unknown) =>
      Promise.reject(error instanceof RoleError ? error : notLoaded(path, messageOf(error)));
    factories.push(await forChild(setup.jiti).catch(refuse));
  }

  const loader = new DefaultResourceLoader({
    cwd: setup.cwd,
    agentDir: join(agentDir, "pi-roles", "nothing"),
    settingsManager: SettingsManager.inMemory({}, { projectTrusted: false }),
    eventBus,
    noExtensions: true,
    noSkills: true,
    noPromptTemplates: true,
    noThemes: true,
    noContextFiles: true,
    extensionFactories: [...factories, setup.factory],
    systemPromptOverride: () => setup.systemPrompt || parents.getSystemPrompt(),
    appendSystemPromptOverride: () => [...parents.getAppendSystemPrompt(), ...(copy ? [copy.notice] : [])],
    skillsOverride: () => ({ skills: setup.skills, diagnostics: [] }),
    agentsFilesOverride: () => ({ agentsFiles }),
  });
  await loader.reload();
  const [failed] = loader.getExtensions().errors;
  if (!failed) return loader;
  // Pi numbers such extensions from one.
  const position = Number(/\d+/.exec(failed.path)) - 1;
  throw notLoaded(setup.extensions[position]?.path ?? failed.path, failed.error);
}
