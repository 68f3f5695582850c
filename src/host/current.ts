// Current Pi.
import {
  type BuildSystemPromptOptions,
  type CreateAgentSessionOptions,
  type ExtensionAPI,
  hasTrustRequiringProjectResources,
  parseArgs,
} from "@mariozechner/pi-coding-agent";
import { pathsFor } from "../policy/paths.ts";
import type { Host } from "./host.ts";
import {
  type PromptSource,
  type RolePrompt,
  type RoleView,
  replaceSystemText,
  rewrite,
  roleBlock,
  type Sections,
  skillSection,
} from "./prompt.ts";
import { TranscriptPatches, undeclare } from "./transcript.ts";

export const current: Host = {
  switchesMidRun: true,
  runsInBackground: true,
  parseFlags: (argv) => parseArgs(argv),
  missingFlags: {},
  modeOf: (ctx) => ctx.mode,
  asksAbout: (folder) => hasTrustRequiringProjectResources(folder),
  trusts: (ctx) => ctx.isProjectTrusted(),
  // The method came with 1.10.0.
  pendingTools: (pi) => pi.getPendingNamespaces?.().map(({ ready }) => ready) ?? [],
  pathsFor,
  createPrompt,
  withoutSaving: (change) => change(),
  failure: (result) => ({ ...result, isError: true }),
  // The SDK has no public way to this.
  sharedModels: (ctx) => ({
    modelRuntime: Reflect.get(ctx.modelRegistry, "runtime") as CreateAgentSessionOptions["modelRuntime"],
  }),
  async runToEnd(session, text, images) {
    await session.prompt(text, { expandPromptTemplates: false, images });
    await session.waitForIdle();
  },
};

/** Pi builds its prompt once a run, from sections, unless an extension forces a whole string. */
function createPrompt(pi: ExtensionAPI, source: PromptSource): RolePrompt {
  const patches = new TranscriptPatches((type, patch) => pi.appendEntry(type, patch));
  let run: { view?: RoleView; options?: BuildSystemPromptOptions } = {};
  const hasSwitched = () => source.view() !== run.view;
  const canRead = () => pi.getActiveTools().includes("read");
  const sections = (skills = source.allSkills()): Sections => {
    const list = skillSection(source.view(), skills, canRead());
    return { roles: roleBlock(source.view()), skills: list ? `<skills>\n${list}\n</skills>` : null };
  };

  return {
    openBranch: (entries) => patches.load(entries),
    beforeRun({ systemPromptOptions: options }) {
      const view = source.view();
      run = { view, options };
      if (!view) return undefined;
      const forced = options.forceSystemPrompt;
      const systemPrompt = forced === undefined ? undefined : rewrite(forced, null, sections(options.skills));
      const list = skillSection(view, options.skills, canRead());
      options.skills = view.listed(options.skills);
      if (view.instructions) options.sections.roles = view.instructions;
      if (list) options.sections.skills = list;
      keepLastWordOnTools(options, source);
      return systemPrompt === undefined ? undefined : { systemPrompt };
    },
    beforeRequest(payload) {
      // A forced prompt is final only once every extension has run, and only the payload can change it mid-run.
      const forced = run.options?.forceSystemPrompt;
      if (forced && (source.view() || hasSwitched()))
        replaceSystemText(payload, forced, (text) => rewrite(text, roleBlock(run.view), sections()));
    },
    withSystemMessages(messages) {
      undeclare(messages, source.allowsTool);
      return patches.apply(messages, hasSwitched() ? sections() : undefined);
    },
  };
}

/** Later handlers switch tools on (MCP's does, before every prompt). Pi assigns the final list after the last. */
function keepLastWordOnTools(options: BuildSystemPromptOptions, source: PromptSource): void {
  let selected = options.selectedTools;
  Object.defineProperty(options, "selectedTools", {
    enumerable: true,
    get: () => selected,
    set(names: string[]) {
      source.enforceTools();
      selected = names.filter(source.allowsTool);
    },
  });
}
