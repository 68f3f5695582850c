// Keeps the active role's text and skills in every request. Pi builds its prompt once a run, from sections, unless
// an extension forces a whole string (0.73.1 knows only the string). Each case needs its own way in.
import {
  type BuildSystemPromptOptions,
  type ExtensionAPI,
  formatSkillsForPrompt,
  type Skill,
} from "@mariozechner/pi-coding-agent";
import { isRecord } from "../util/text.ts";
import { patchTranscript, type Sections } from "./transcript.ts";
import { IS_CURRENT } from "./version.ts";

export interface RoleView {
  instructions: string;
  listed(skills: Skill[]): Skill[];
}

export interface PromptSource {
  /** Absent with no role. The same object until the next switch. */
  view(): RoleView | undefined;
  allSkills(): Skill[];
  /** Switches off every tool that the role does not allow. */
  enforceTools(): void;
  allowsTool(name: string): boolean;
}

const SKILL_LIST =
  /(?:<skills>\n)?The following skills provide specialized(?:(?!<available_skills>)[\s\S]){0,600}<available_skills>[\s\S]*?<\/available_skills>(?:\n<\/skills>)?/g;

/** Pi's list of `skills`. A role without `read` keeps its list, and is sent to `load_skill` instead. */
export function skillList(skills: Skill[], canRead: boolean): string {
  const list = formatSkillsForPrompt(skills).trim();
  return canRead ? list : list.replace("the read tool", "load_skill");
}

export function keepRoleInPrompt(pi: ExtensionAPI, source: PromptSource): void {
  let run: { view?: RoleView; options?: BuildSystemPromptOptions; block?: string | null } = {};
  let lastSent: string | undefined;
  const switched = () => source.view() !== run.view;

  const sections = (skills = source.allSkills()): Sections => {
    const view = source.view();
    const list = skillList(view?.listed(skills) ?? skills, pi.getActiveTools().includes("read"));
    return {
      roles: view?.instructions ? `<roles>\n${view.instructions}\n</roles>` : null,
      skills: list ? (IS_CURRENT ? `<skills>\n${list}\n</skills>` : list) : null,
    };
  };

  pi.on("before_agent_start", (event) => {
    source.enforceTools();
    const options = event.systemPromptOptions;
    const view = source.view();
    run = { view, options };
    if (!view) return undefined;
    const wanted = sections(options.skills);
    run.block = wanted.roles;
    if (!IS_CURRENT) return { systemPrompt: rewrite(event.systemPrompt, null, wanted) };

    options.skills = view.listed(options.skills);
    if (view.instructions) options.sections.roles = view.instructions;
    if (options.skills.length && !pi.getActiveTools().includes("read"))
      options.sections.skills = skillList(options.skills, false);
    keepLastWordOnTools(options, source);
    return options.forceSystemPrompt === undefined
      ? undefined
      : { systemPrompt: rewrite(options.forceSystemPrompt, null, wanted) };
  });

  // A forced prompt is final only once every extension has run, and nothing but the payload can change it mid-run.
  pi.on("before_provider_request", ({ payload }, ctx) => {
    // 0.73.1 goes on sending the prompt that a run began with, while it reports a new one.
    const candidates = IS_CURRENT ? [run.options?.forceSystemPrompt] : [lastSent, ctx.getSystemPrompt()];
    const edit = (text: string) => (source.view() || switched() ? rewrite(text, run.block, sections()) : text);
    lastSent = candidates.find((forced) => forced && replaceSystemText(payload, forced, edit));
    if (!IS_CURRENT) dropDeclarations(payload, source.allowsTool);
    return payload;
  });

  if (IS_CURRENT) patchTranscript(pi, () => (switched() ? sections() : undefined), source.allowsTool);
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

/** `prompt` with the wanted sections in place of the role block that we put there and of Pi's skill list. */
function rewrite(prompt: string, oldBlock: string | null | undefined, wanted: Sections): string {
  const at = oldBlock ? prompt.lastIndexOf(oldBlock) : -1;
  const halves = at < 0 ? [prompt, ""] : [prompt.slice(0, at), prompt.slice(at + (oldBlock?.length ?? 0))];
  let listed = false;
  const [before, after] = halves.map((half) =>
    half.replace(SKILL_LIST, () => {
      const list = listed ? "" : (wanted.skills ?? "");
      listed = true;
      return list;
    }),
  );
  const pieces = at < 0 ? [before, wanted.roles] : [`${before}${wanted.roles ?? ""}${after}`];
  return [...pieces, !listed && wanted.skills].filter(Boolean).join("\n\n");
}

/** Every provider's payload holds the prompt as one string, each in a place of its own. */
function replaceSystemText(node: unknown, text: string, replacement: (text: string) => string): boolean {
  if (!Array.isArray(node) && (!isRecord(node) || ["user", "assistant", "tool", "model"].includes(String(node.role))))
    return false;
  return Object.entries(node).some(([key, value]) => {
    if (value !== text) return replaceSystemText(value, text, replacement);
    Object.assign(node, { [key]: replacement(text) });
    return true;
  });
}

/** 0.73.1 fixes a run's tools at its start. The guard refuses them anyway; this spares the model from trying. */
function dropDeclarations(payload: unknown, allowsTool: (name: string) => boolean): void {
  if (!isRecord(payload) || !Array.isArray(payload.tools)) return;
  const kept = payload.tools.filter((tool: { name?: string; function?: { name: string } }) => {
    const name = tool.function?.name ?? tool.name;
    return !name || allowsTool(name);
  });
  if (kept.length) payload.tools = kept;
}
