// What the running Pi has and does, the same on both hosts.
import { dirname } from "node:path";
import {
  type ExtensionAPI,
  type ExtensionCommandContext,
  type ExtensionContext,
  getAgentDir,
  loadSkills,
  SettingsManager,
  type Skill,
} from "@mariozechner/pi-coding-agent";
import type { Workspace } from "../catalog/project.ts";
import type { SkillFacts } from "../prepare/prepare.ts";
import { selects } from "../role/selectors.ts";
import { printable } from "../util/text.ts";
import { readFlags, toolsLeftBy } from "./flags.ts";
import { judgeProject } from "./trust.ts";
import { IS_CURRENT } from "./version.ts";

export type Model = NonNullable<ExtensionContext["model"]>;
export const modelName = (model: Model): string => `${model.provider}/${model.id}`;

export const CLAIM_EVENT = "pi-roles:claim:v1";

/** Whether this is the first copy of pi-roles in the conversation. A second would clash over tool names. */
export function claim(pi: ExtensionAPI): boolean {
  const request = { taken: false };
  pi.events.emit(CLAIM_EVENT, request);
  if (!request.taken) listen(pi, CLAIM_EVENT, answerClaim);
  return !request.taken;
}

export const answerClaim = (request: unknown): void => void Object.assign(request as object, { taken: true });

/** Listens on `pi.events` until the conversation ends. 0.73.1 keeps its listeners through `/reload`. */
export function listen(pi: ExtensionAPI, channel: string, listener: (data: unknown) => void): void {
  const stop = pi.events.on(channel, listener);
  pi.on("session_shutdown", () => stop());
}

export class Host {
  /** On 0.73.1 a run keeps the tools and the model that it began with. */
  readonly switchesMidRun = IS_CURRENT;
  readonly flags = readFlags();
  readonly #pi: ExtensionAPI;
  readonly #toolsLeft = toolsLeftBy(this.flags);
  readonly #parsed = new Map<string, Skill>();
  #skills: Skill[] = [];

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
    pi.on("before_agent_start", ({ systemPromptOptions }) => this.#learn(systemPromptOptions.skills));
  }

  /** 0.73.1 has no notion of trust, and so no flag for it. */
  registerTrustFlags(): void {
    if (IS_CURRENT) return;
    this.#pi.registerFlag("approve", { type: "boolean", description: "Trust this project's roles" });
    this.#pi.registerFlag("no-approve", { type: "boolean", description: "Ignore this project's roles" });
  }

  workspace(ctx: ExtensionContext): Workspace {
    const agentDir = getAgentDir();
    const contributed: string[] = [];
    this.#pi.events.emit("pi-roles:contribute:v1", { add: (folder: string) => contributed.push(String(folder)) });
    return { agentDir, cwd: ctx.cwd, contributed, ...judgeProject(ctx, this.flags, agentDir) };
  }

  flagsAllow(tool: string): boolean {
    return selects(this.#toolsLeft, tool);
  }

  /** The registered tools that a role could use. */
  tools(): { name: string; indirect: boolean }[] {
    return this.#pi
      .getAllTools()
      .filter(({ name, exposure }) => exposure !== "hidden" && this.flagsAllow(name))
      .map(({ name, exposure }) => ({ name, indirect: exposure === "codemode" || exposure === "deferred" }));
  }

  /** Waits, for a while, for MCP servers that are still connecting. */
  async toolsSettled(): Promise<void> {
    const pending = IS_CURRENT ? this.#pi.getPendingNamespaces() : [];
    if (!pending.length) return;
    const timeout = new Promise((resolve) => setTimeout(resolve, 10_000).unref());
    await Promise.race([Promise.allSettled(pending.map(({ ready }) => ready)), timeout]);
  }

  /** Names and paths, at no cost. Which of them the model may see is known only to `skills`. */
  skillNames(): SkillFacts[] {
    const commands = this.#pi.getCommands().filter(({ source }) => source === "skill");
    return commands.map(({ name, sourceInfo }) => ({ name: name.slice("skill:".length), filePath: sourceInfo.path }));
  }

  /** Every installed skill. The array is the same one until they change. */
  skills(): Skill[] {
    const names = this.skillNames();
    if (names.length === this.#skills.length) return this.#skills;
    const skillPaths = names.map(({ filePath }) => filePath).filter((path) => !this.#parsed.has(path));
    if (skillPaths[0]) {
      this.#learn(
        loadSkills({ cwd: dirname(skillPaths[0]), agentDir: getAgentDir(), skillPaths, includeDefaults: false }).skills,
      );
    }
    this.#skills = names.flatMap(({ filePath }) => this.#parsed.get(filePath) ?? []);
    return this.#skills;
  }

  /** Takes the skills that Pi has parsed already, which saves reading their files again. */
  learnFrom(ctx: ExtensionCommandContext): void {
    if (IS_CURRENT) this.#learn(ctx.getSystemPromptOptions().skills);
  }

  #learn(skills: readonly Skill[] = []): void {
    if (skills.length !== this.#skills.length) for (const skill of skills) this.#parsed.set(skill.filePath, skill);
  }

  /** The models that can be used, the current provider's first. */
  models(ctx: ExtensionContext): Model[] {
    const isOurs = (model: Model) => Number(model.provider === ctx.model?.provider);
    return ctx.modelRegistry.getAvailable().toSorted((a, b) => isOurs(b) - isOurs(a));
  }

  /** Runs `change`, which sets the model or the thinking level, for this conversation only. */
  withoutSaving<T>(change: () => T): T {
    if (IS_CURRENT) return change();
    // 0.73.1 also makes each choice the user's default. It does so before its first `await`.
    const settings = SettingsManager.prototype;
    const { setDefaultModelAndProvider, setDefaultThinkingLevel } = settings;
    Object.assign(settings, { setDefaultModelAndProvider() {}, setDefaultThinkingLevel() {} });
    try {
      return change();
    } finally {
      Object.assign(settings, { setDefaultModelAndProvider, setDefaultThinkingLevel });
    }
  }

  hasTerminal(ctx: ExtensionContext): boolean {
    return ctx.hasUI && (IS_CURRENT ? ctx.mode === "tui" : this.flags.mode !== "rpc");
  }

  /** A tool's failure. Only current Pi takes one as a value, which keeps its details and usage. */
  failure<T extends { content: { text: string }[] }>(result: T): T & { isError: true } {
    if (!IS_CURRENT) throw new Error(result.content[0]?.text);
    return { ...result, isError: true };
  }
}

/** Tells the user, on the screen or else on stderr. */
export function tell(ctx: ExtensionContext, text: string, level: "info" | "warning" | "error" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(printable(text), level);
  else process.stderr.write(`pi-roles: ${printable(text)}\n`);
}
