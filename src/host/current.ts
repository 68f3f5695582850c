// Current Pi.
import {
  type BuildSystemPromptOptions,
  type CreateAgentSessionOptions,
  type ExtensionAPI,
  hasTrustRequiringProjectResources,
  parseArgs,
  type Skill,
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
      const offered = { skills: forced === undefined ? options.skills : skillsInPrompt(forced, options.skills) };
      source.offerSkills(() => (view ? offered : options).skills);
      if (!view) return undefined;
      if (view.instructions) options.sections.roles = view.instructions;
      keepLastWordOnSkills(options, offered, view);
      keepLastWordOnTools(options, source);
      return forced === undefined ? undefined : { systemPrompt: rewrite(forced, null, sections()) };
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

/** Later handlers add and remove skills, so the section is written when Pi reads it, from the skills as they are then. */
function keepLastWordOnSkills(options: BuildSystemPromptOptions, offered: { skills: Skill[] }, view: RoleView): void {
  let written = { from: [] as Skill[], text: "" };
  const text = () => {
    const { skills } = offered;
    if (skills.length !== written.from.length || skills.some((skill, index) => skill !== written.from[index]))
      written = { from: [...skills], text: skillSection(view, skills) };
    return written.text;
  };
  // A later extension's own list would show what the role hides, so it is not taken.
  Object.defineProperty(options.sections, "skills", { enumerable: true, configurable: true, get: text, set() {} });
  Object.defineProperty(options, "skills", {
    enumerable: true,
    // Pi writes its own list where ours is empty.
    get: () => (text() ? offered.skills : []),
    set(skills: Skill[]) {
      offered.skills = skills;
    },
  });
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
