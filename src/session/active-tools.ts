// Pi's active tools under a role. It tracks which tools would be on without us, so that leaving a role undoes our
// changes and nobody else's.
import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { isNamed, permits, type ToolFacts, type ToolRules } from "../policy/policy.ts";
import { PROPOSE_TOOL } from "../role/tools.ts";

/** Pi restores a conversation with the tools of its last request, a role's doing included. This tells them apart. */
export interface ToolsWithoutRole {
  /** On without a role, in Pi's order. */
  defaults: string[];
  /** Switched on by a role at some time. */
  enabledByRole: string[];
  /** Switched off by a role, in the last request or since. */
  disabledByRole: string[];
  /** Switched off by somebody else, as a plan mode does. Only the user's own choice of a role brings them back. */
  disabledElsewhere: string[];
}

export interface ToolSwitches extends Pick<ExtensionAPI, "getActiveTools" | "setActiveTools"> {
  /** The tools that a role could use. */
  available(): Omit<ToolFacts, "on">[];
  flagsAllow(name: string): boolean;
}

export class ActiveTools {
  readonly #pi: ToolSwitches;
  #defaults = new Set<string>();
  #enabledByRole = new Set<string>();
  #disabledByRole = new Set<string>();
  #disabledElsewhere = new Set<string>();
  /** The active tools when we last looked. Any difference is somebody else's doing. */
  #seen = new Set<string>();

  constructor(pi: ToolSwitches) {
    this.#pi = pi;
  }

  /** Starts again from the tools that Pi has restored, less what a role had done to them. */
  restore(saved?: ToolsWithoutRole): void {
    const active = new Set(this.#pi.getActiveTools());
    this.#seen = active;
    this.#enabledByRole = new Set([...this.#enabledByRole, ...(saved?.enabledByRole ?? []), PROPOSE_TOOL]);
    this.#disabledByRole = new Set([...this.#disabledByRole, ...(saved?.disabledByRole ?? [])]);
    this.#disabledElsewhere = new Set(
      [...this.#disabledElsewhere, ...(saved?.disabledElsewhere ?? [])].filter((name) => !active.has(name)),
    );
    const known = this.#defaults.size ? [...this.#defaults] : (saved?.defaults ?? []);
    this.#defaults = new Set([
      ...known.filter((name) => active.has(name) || (this.#disabledByRole.has(name) && this.#pi.flagsAllow(name))),
      ...[...active].filter((name) => !this.#enabledByRole.has(name)),
    ]);
  }

  /** Starts from exactly these tools, as a subagent does. */
  reset(defaults: readonly string[]): void {
    this.#seen = new Set(this.#pi.getActiveTools());
    this.#defaults = new Set(defaults);
  }

  /** A request is about to record the active tools, so what a role had switched off before it no longer counts. */
  noteRequest(): void {
    this.observe();
    this.#disabledByRole = new Set([...this.#defaults].filter((name) => !this.#seen.has(name)));
  }

  save(): ToolsWithoutRole {
    this.observe();
    return {
      defaults: [...this.#defaults],
      enabledByRole: [...this.#enabledByRole],
      disabledByRole: [...this.#disabledByRole],
      disabledElsewhere: [...this.#disabledElsewhere],
    };
  }

  facts(): ToolFacts[] {
    this.observe();
    return this.#pi
      .available()
      .map((tool) => ({
        ...tool,
        on: tool.indirect || this.#defaults.has(tool.name),
        disabledElsewhere: !tool.indirect && this.#disabledElsewhere.has(tool.name),
      }))
      .filter(({ name, on }) => on || name !== "powershell" || process.platform === "win32");
  }

  allows(lists: readonly ToolRules[], name: string): boolean {
    return this.#pi.flagsAllow(name) && permits(lists, name, () => this.facts());
  }

  /** Lets a role that the user has agreed to switch on whatever it names. */
  forgetDisabledElsewhere(): void {
    this.observe();
    this.#disabledElsewhere.clear();
  }

  /** Makes the active tools those that `lists` allow or, without any, Pi's own. */
  enforce(lists: readonly ToolRules[] | undefined): void {
    const tools = this.facts();
    const named = tools
      .map(({ name }) => name)
      .filter((name) => isNamed(lists ?? [], name) && !this.#defaults.has(name) && !this.#disabledElsewhere.has(name));
    const isAllowed = (name: string) =>
      !lists || (tools.some((tool) => tool.name === name) && permits(lists, name, () => tools));
    const wanted = [...this.#defaults, ...named].filter(isAllowed);
    if (wanted.join() === [...this.#seen].join()) return;

    for (const name of wanted) if (!this.#defaults.has(name)) this.#enabledByRole.add(name);
    for (const name of this.#defaults) if (!wanted.includes(name)) this.#disabledByRole.add(name);
    this.#pi.setActiveTools(wanted);
    // Current Pi keeps active tools in their old order, which would make the prompt depend on the roles before.
    if (this.#pi.getActiveTools().join() !== wanted.join()) {
      this.#pi.setActiveTools([]);
      this.#pi.setActiveTools(wanted);
    }
    this.#seen = new Set(this.#pi.getActiveTools());
  }

  /** Notes what others have switched on and off since we last looked. */
  observe(): void {
    const active = new Set(this.#pi.getActiveTools());
    for (const name of this.#seen) {
      if (active.has(name)) continue;
      this.#defaults.delete(name);
      this.#disabledElsewhere.add(name);
    }
    for (const name of active) {
      if (this.#seen.has(name) || name === PROPOSE_TOOL) continue;
      this.#defaults.add(name);
      this.#disabledElsewhere.delete(name);
    }
    this.#seen = active;
  }
}
