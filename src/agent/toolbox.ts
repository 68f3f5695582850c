// Pi's active tools under a role. It tracks which tools would be on without us, so that leaving a role undoes our
// changes and nobody else's.
import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import type { Host } from "../host/host.ts";
import { isNamed, type Limit, permits, type ToolFacts } from "../prepare/limits.ts";
import { PROPOSE_TOOL } from "../role/tools.ts";

/** Pi restores a conversation with the tools of its last request, a role's doing included. This tells them apart. */
export interface SavedTools {
  /** On without a role, in Pi's order. */
  stock: string[];
  /** Switched on by a role at some time. */
  lent: string[];
  /** Switched off by a role, in the last request or since. */
  hidden: string[];
  /** Switched off by somebody else, as a plan mode does. Only the user's own choice of a role brings them back. */
  withdrawn: string[];
}

export class Toolbox {
  readonly #pi: ExtensionAPI;
  readonly #host: Host;
  #stock = new Set<string>();
  #lent = new Set<string>();
  /** The active tools when we last looked. Any difference is somebody else's doing. */
  #seen = new Set<string>();
  #hidden = new Set<string>();
  #withdrawn = new Set<string>();

  constructor(pi: ExtensionAPI, host: Host) {
    this.#pi = pi;
    this.#host = host;
  }

  /** Starts again from the tools that Pi has restored, less what a role had done to them. */
  adopt(saved?: SavedTools): void {
    const active = new Set(this.#pi.getActiveTools());
    this.#seen = active;
    this.#lent = new Set([...this.#lent, ...(saved?.lent ?? []), PROPOSE_TOOL]);
    this.#hidden = new Set([...this.#hidden, ...(saved?.hidden ?? [])]);
    this.#withdrawn = new Set([...this.#withdrawn, ...(saved?.withdrawn ?? [])].filter((name) => !active.has(name)));
    const known = this.#stock.size ? [...this.#stock] : (saved?.stock ?? []);
    this.#stock = new Set([
      ...known.filter((name) => active.has(name) || (this.#hidden.has(name) && this.#host.flagsAllow(name))),
      ...[...active].filter((name) => !this.#lent.has(name)),
    ]);
  }

  /** Starts from exactly these tools, as a subagent does. */
  reset(stock: readonly string[]): void {
    this.#seen = new Set(this.#pi.getActiveTools());
    this.#stock = new Set(stock);
  }

  /** With `isSending`, a request is about to record the active tools, and what was hidden before it no longer counts. */
  save(isSending: boolean): SavedTools {
    this.#observe();
    if (isSending) this.#hidden = new Set([...this.#stock].filter((name) => !this.#seen.has(name)));
    return {
      stock: [...this.#stock],
      lent: [...this.#lent],
      hidden: [...this.#hidden],
      withdrawn: [...this.#withdrawn],
    };
  }

  inventory = (): ToolFacts[] => {
    this.#observe();
    return this.#host
      .tools()
      .map(({ name, indirect }) => ({
        name,
        indirect,
        on: indirect || this.#stock.has(name),
        withdrawn: !indirect && this.#withdrawn.has(name),
      }))
      .filter(({ name, on }) => on || name !== "powershell" || process.platform === "win32");
  };

  allows(limits: readonly Limit[], name: string): boolean {
    return this.#host.flagsAllow(name) && permits(limits, name, this.inventory);
  }

  /** Lets a role that the user has agreed to switch on whatever it names. */
  forgetWithdrawals(): void {
    this.#observe();
    this.#withdrawn.clear();
  }

  /** Makes the active tools those that `limits` allow or, without any, Pi's own. */
  enforce(limits: readonly Limit[] | undefined): void {
    const inventory = this.inventory();
    const registered = new Set(this.#pi.getAllTools().map(({ name }) => name));
    const named = inventory
      .map(({ name }) => name)
      .filter((name) => isNamed(limits ?? [], name) && !this.#stock.has(name) && !this.#withdrawn.has(name));
    const wanted = [...this.#stock, ...named].filter(
      (name) =>
        registered.has(name) && (!limits || (this.#host.flagsAllow(name) && permits(limits, name, () => inventory))),
    );
    if (wanted.join() === [...this.#seen].join()) return;

    for (const name of wanted) if (!this.#stock.has(name)) this.#lent.add(name);
    for (const name of this.#stock) if (!wanted.includes(name)) this.#hidden.add(name);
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
    for (const name of active) {
      if (this.#seen.has(name) || name === PROPOSE_TOOL) continue;
      this.#stock.add(name);
      this.#withdrawn.delete(name);
    }
    this.#seen = active;
  }
}
