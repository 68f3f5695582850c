// What the running Pi has: its folders, flags, tools, skills, models and extensions. Subagents use the main agent's.
import { isAbsolute } from "node:path";
import { setTimeout } from "node:timers/promises";
import {
  type AgentSession,
  type ExtensionAPI,
  type ExtensionCommandContext,
  type ExtensionContext,
  getAgentDir,
  type Skill,
} from "@mariozechner/pi-coding-agent";
import type { Workspace } from "../catalog/project.ts";
import { namesOfExtension } from "../prepare/extension-names.ts";
import { selects } from "../role/selectors.ts";
import { cached, once } from "../util/memo.ts";
import { type LoadedExtension, loadedExtensions } from "./extensions.ts";
import { flagsOfApp, readFlags, toolsLeftBy } from "./flags.ts";
import type { Flags, Host, Model } from "./host.ts";
import { findPacks } from "./packs.ts";
import { sessionOf } from "./pi-session.ts";
import { judgeProjects } from "./trust.ts";

export const CONTRIBUTE_EVENT = "pi-roles:contribute:v1";
const MCP_PATIENCE_MS = 10_000;

const patiently = (events: unknown[]) =>
  Promise.race([Promise.allSettled(events), setTimeout(MCP_PATIENCE_MS, 0, { ref: false })]);

export class Inventory {
  readonly host: Host;
  readonly #pi: ExtensionAPI;
  readonly #loadedAt = Date.now();
  /** By an extension's path. The tools are listed several times for each call. */
  readonly #names = new Map<string, string[]>();

  /** None of these can be asked for while extensions are loading. */
  readonly session = once((): AgentSession => sessionOf(this.#pi));
  /** For callers that Pi gives no context: completions, other extensions' events, and subagents. */
  readonly ctx = once((): ExtensionContext => this.session().extensionRunner.createContext());
  readonly flags = once(
    (): Flags =>
      readFlags(this.host) ??
      flagsOfApp(Reflect.get(this.session(), "_initialActiveToolNames") ?? this.#pi.getActiveTools()),
  );
  /** They change only with `/reload`, which makes a new Inventory. */
  readonly extensions = once((): LoadedExtension[] => loadedExtensions(this.session(), this.#loadedAt));
  readonly #packs = once(() => findPacks(this.session(), this.ctx().cwd));
  readonly #toolsLeft = once(() => toolsLeftBy(this.flags()));

  constructor(pi: ExtensionAPI, host: Host) {
    this.#pi = pi;
    this.host = host;
  }

  get agentDir(): string {
    return Reflect.get(this.session().resourceLoader, "agentDir") ?? getAgentDir();
  }

  get mode(): ExtensionContext["mode"] {
    return this.host.modeOf(this.ctx(), this.flags());
  }

  get hasTerminal(): boolean {
    return this.ctx().hasUI && this.mode === "tui";
  }

  workspace(): Workspace {
    const { agentDir, host } = this;
    const { cwd } = this.ctx();
    const contributed: string[] = [];
    this.#pi.events.emit(CONTRIBUTE_EVENT, { add: (folder: string) => contributed.push(String(folder)) });
    const projects = judgeProjects(host, this.flags(), { cwd, agentDir, trusted: host.trusts(this.ctx()) });
    const isTrusted = projects.projects.some(({ root, trust }) => root === cwd && trust === "trusted");
    const packs = this.#packs().filter(({ fromProject }) => isTrusted || !fromProject);
    return {
      agentDir,
      cwd,
      contributed: [...new Set([...packs.map(({ folder }) => folder), ...contributed])],
      appSettings: this.#appSettings(),
      ...projects,
    };
  }

  #appSettings(): Workspace["appSettings"] {
    const manager = this.session().settingsManager;
    const read = (key: string): Record<string, unknown> => Reflect.get(manager, key);
    const [merged, global] = [read("settings"), read("globalSettings")];
    const { defaultRole, roles } = "globalSettingsPath" in read("storage") ? ({} as typeof global) : global;
    const isOverridden = ![global, read("projectSettings")].some((each) => each.defaultRole === merged.defaultRole);
    return { defaultRole: isOverridden ? merged.defaultRole : defaultRole, roles };
  }

  flagsAllow(tool: string): boolean {
    return selects(this.#toolsLeft(), tool);
  }

  /** The tools that a role could use in the conversation of `pi`. */
  tools(pi = this.#pi): { name: string; indirect: boolean; sources?: string[] }[] {
    return pi
      .getAllTools()
      .filter(({ name, exposure }) => exposure !== "hidden" && this.flagsAllow(name))
      .map(({ name, exposure, sourceInfo: { path, source } }) => ({
        name,
        indirect: exposure === "codemode" || exposure === "deferred",
        sources: isAbsolute(path) ? this.#namesOf(path, source) : undefined,
      }));
  }

  #namesOf(path: string, source: string): string[] {
    return cached(this.#names, path, () => namesOfExtension(path, source).map((each) => each.toLowerCase()));
  }

  /** Whether an MCP server may yet bring tools. */
  isConnecting(): boolean {
    return this.host.pendingTools(this.#pi).length > 0;
  }

  /** Waits, for a while, for MCP servers that are still connecting. */
  async toolsSettled(): Promise<void> {
    const pending = this.host.pendingTools(this.#pi);
    if (pending.length) await patiently(pending);
  }

  /** Pi waits for MCP servers with `direct` tools before its first prompt, but not before a command. */
  readonly serversStarted = once(async (): Promise<void> => {
    const mcp = this.session().extensionRunner.getCommand("mcp");
    // `/mcp` reports the servers' state once it is known, which is the only sign of that moment that Pi gives.
    const silent = { mode: "print", hasUI: false, ui: { notify() {} } } as unknown as ExtensionCommandContext;
    await patiently([
      mcp?.sourceInfo.path === "builtin:mcp" && mcp.handler("", silent),
      ...this.host.pendingTools(this.#pi),
    ]);
  });

  /** Whether `tool` is Pi's own in the conversation of `pi`, so that we know what it does with a call. */
  isBuiltIn(tool: string, pi = this.#pi): boolean {
    const { source } = pi.getAllTools().find(({ name }) => name === tool)?.sourceInfo ?? {};
    return source === "builtin" && !Reflect.get(this.session(), "_baseToolsOverride");
  }

  /** Every installed skill. The array is the same one until they change. */
  skills(): Skill[] {
    return this.session().resourceLoader.getSkills().skills;
  }

  /** The models that can be used, the current provider's first. */
  models(): Model[] {
    const { model: current, modelRegistry } = this.ctx();
    const isOurs = (model: Model) => Number(model.provider === current?.provider);
    return modelRegistry.getAvailable().toSorted((a, b) => isOurs(b) - isOurs(a));
  }
}
