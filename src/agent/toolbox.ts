// Pi's active tools under a role. It tracks which tools would be on without us, so that leaving a role undoes our
// changes and nobody else's.
import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import type { Host } from "../host/host.ts";
import { grantOf, type Limit, permits, type ToolFacts } from "../prepare/limits.ts";
import { PROPOSE_TOOL } from "../role/tools.ts";

export interface SavedTools {
  /** On without a role, in Pi's order. */
  stock: string[];
  /** Switched on by a role at some time. Pi brings those back with a conversation, as if they were the user's. */
  lent: string[];
}

export class Toolbox {
  readonly #pi: ExtensionAPI;
  readonly #host: Host;
  #stock = new Set<string>();
  #lent = new Set<string>();
  /** The active tools when we last looked. Any difference is somebody else's doing. */
  #seen = new Set<string>();
  /** Switched off by somebody else under this role, which must not switch them on again. */
  #withdrawn = new Set<string>();

  constructor(pi: ExtensionAPI, host: Host) {
    this.#pi = pi;
    this.#host = host;
  }

  /** Starts again from the tools that Pi has restored, which say nothing about what anybody wants. */
  adopt(saved?: SavedTools): void {
    this.#seen = new Set(this.#pi.getActiveTools());
    this.#lent = new Set([...this.#lent, ...(saved?.lent ?? []), PROPOSE_TOOL]);
    const known = this.#stock.size ? this.#stock : (saved?.stock.filter((name) => this.#host.flagsAllow(name)) ?? []);
    this.#stock = new Set([...known, ...[...this.#seen].filter((name) => !this.#lent.has(name))]);
  }

  /** Starts from exactly these tools, as a subagent does. */
  reset(stock: readonly string[]): void {
    this.#seen = new Set(this.#pi.getActiveTools());
    this.#stock = new Set(stock);
  }

  save(): SavedTools {
    return { stock: [...this.#stock], lent: [...this.#lent] };
  }

  inventory = (): ToolFacts[] => {
    this.#observe();
    return this.#host
      .tools()
      .map(({ name, indirect }) => ({ name, indirect, on: indirect || this.#stock.has(name) }))
      .filter(({ name, on }) => on || name !== "powershell" || process.platform === "win32");
  };

  allows(limits: readonly Limit[], name: string): boolean {
    return this.#host.flagsAllow(name) && permits(limits, name, this.inventory);
  }

  /** Makes the active tools those of a role that was just entered, or, without `limits`, Pi's own. */
  enter(limits: readonly Limit[] | undefined): void {
    this.#observe();
    this.#withdrawn.clear();
    this.enforce(limits);
  }

  enforce(limits: readonly Limit[] | undefined): void {
    const inventory = this.inventory();
    const registered = new Set(this.#pi.getAllTools().map(({ name }) => name));
    const named = inventory
      .map(({ name }) => name)
      .filter(
        (name) => grantOf(limits?.[0] ?? [], name)?.named && !this.#stock.has(name) && !this.#withdrawn.has(name),
      );
    const wanted = [...this.#stock, ...named].filter(
      (name) =>
        registered.has(name) && (!limits || (this.#host.flagsAllow(name) && permits(limits, name, () => inventory))),
    );
    if (wanted.join() === [...this.#seen].join()) return;

    for (const name of wanted) if (!this.#stock.has(name)) this.#lent.add(name);
    this.#pi.setActiveTools(wanted);
    // Current Pi keeps active tools in their old order, which would make the prompt depend on the roles before.
    if (this.#pi.getActiveTools().join() !== wanted.join()) {
      this.#pi.setActiveTools([]);
      this.#pi.setActiveTools(wanted);
    }
    this.#seen = new Set(this.#pi.getActiveTools());
  }

  #observe(): void {
    const active = new Set(this.#pi.getActiveTools());
    for (const name of this.#seen) {
      if (active.has(name)) continue;
      this.#stock.delete(name);
      this.#withdrawn.add(name);
    }
    for (const name of active) if (!this.#seen.has(name) && name !== PROPOSE_TOOL) this.#stock.add(name);
    this.#seen = active;
  }
}
