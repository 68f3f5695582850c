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
  skillsFor,
} from "./prompt.ts";
import { skillSection, skillsInPrompt } from "./skill-section.ts";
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
function createPrompt(source: PromptSource, pi: ExtensionAPI): RolePrompt {
  const patches = new TranscriptPatches((type, patch) => pi.appendEntry(type, patch));
  let run: { view?: RoleView; options?: BuildSystemPromptOptions } = {};
  const hasSwitched = () => source.view() !== run.view;
  const sections = (): Sections => {
    const list = skillsFor(source.view(), source.allSkills());
    return { roles: roleBlock(source.view()), skills: list ? `<skills>\n${list}\n</skills>` : null };
  };

  return {
    openBranch: (entries) => patches.load(entries),
    beforeRun({ systemPromptOptions: options }) {
      const view = source.view();
      run = { view, options };
      const forced = options.forceSystemPrompt;
      const offered = forced === undefined ? options.skills : skillsInPrompt(forced, options.skills);
      source.offerSkills(() => offered);
      if (!view) return undefined;
      if (view.instructions) options.sections.roles = view.instructions;
      options.sections.skills = skillSection(view, offered);
      // Pi writes its own list where ours is empty.
      if (!options.sections.skills) options.skills = [];
      keepLastWordOnTools(options, source);
      return forced === undefined ? undefined : { systemPrompt: rewrite(forced, null, sections()) };
    },
    beforeRequest(payload) {
      // Only the payload can change a forced prompt mid-run.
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

/** Other handlers switch tools on (MCP's does, before every prompt). Pi assigns the final list after the last. */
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
