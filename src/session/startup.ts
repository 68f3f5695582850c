// Which role a conversation starts or resumes in, and has at each prompt: edits are picked up, and every request is
// held while the role cannot be prepared.
import { join } from "node:path";
import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { HOW_TO_TRUST } from "../catalog/project.ts";
import { loadSettings, readSettingsFile } from "../catalog/settings.ts";
import { isForeignChild } from "../host/nesting.ts";
import { tell } from "../host/output.ts";
import { attempt, explain, messageOf, RoleError, warning } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { Library } from "./library.ts";
import type { MainRole } from "./main-role.ts";
import { isSameRole, type Refreshed, refresh } from "./resume.ts";
import type { RoleState } from "./state.ts";

const WAY_OUT = "Prompts are held until you pick a role with /role, or go without one with /role off.";

/** A phase with a `state` lasts only while the conversation is in that state: choosing a role ends it. */
type Phase =
  | { name: "not started" }
  /** `wanted` is what `--role` gave. `retries` says that a mended file is a way out. */
  | { name: "blocked"; state: RoleState; error: RoleError; wanted?: string; retries: boolean }
  /** Until the first answer, by when other extensions have added their skills and tools. */
  | { name: "entered"; state: RoleState }
  | { name: "running" };

export class Startup {
  readonly #pi: ExtensionAPI;
  readonly #library: Library;
  readonly #main: MainRole;
  readonly #declined = new Set<string>();
  #last: Phase = { name: "not started" };
  /** The role that `defaultRole` gave. */
  #byDefault?: string;

  constructor(pi: ExtensionAPI, library: Library, main: MainRole) {
    this.#pi = pi;
    this.#library = library;
    this.#main = main;
  }

  get #phase(): Phase {
    return "state" in this.#last && this.#last.state !== this.#main.role.state ? { name: "running" } : this.#last;
  }

  get hasStarted(): boolean {
    return this.#last.name !== "not started";
  }

  /** Why no request may be sent. */
  get blocker(): RoleError | undefined {
    const phase = this.#phase;
    return phase.name === "blocked" ? phase.error : undefined;
  }

  /** Takes up a branch: at the start, and after `/tree`. `flag` is what `--role` gave, where that applies. */
  async openBranch(flag?: string): Promise<void> {
    const phase = this.#phase;
    this.#main.restore();
    await this.#enter(flag ?? (phase.name === "blocked" ? phase.wanted : undefined));
    const ctx = this.#library.inventory.ctx();
    if (this.blocker && ctx.hasUI) tell(ctx, `${explain(this.blocker)}\n${WAY_OUT}`, "error");
  }

  /** Holds the prompts of a script whose `/role` failed, unless the script has named the role that it is still in. */
  block(error: RoleError): void {
    const { state } = this.#main.role;
    if (!state.chosen || state.chosen.role === this.#byDefault)
      this.#last = { name: "blocked", state, error, retries: false };
  }

  /** The flag does not apply after `/reload`, which is how users retry once they have mended the file. */
  beforeReload(): void {
    const phase = this.#phase;
    if (phase.name === "blocked" && phase.wanted !== undefined) this.#main.records.writeWanted(phase.wanted);
  }

  /** Says whether the prompt `text` may go ahead. */
  async admit(text: string): Promise<boolean> {
    const ctx = this.#library.inventory.ctx();
    const before = this.#phase;
    // The file may have been mended, or a required skill or model may have arrived.
    if (before.name === "blocked" && before.retries) await this.#enter(before.wanted);
    const phase = this.#phase;
    if (phase.name === "blocked") {
      tell(ctx, `${explain(phase.error)}${ctx.hasUI ? `\n${WAY_OUT}` : ""}`, "error");
      if (ctx.hasUI) ctx.ui.setEditorText(text);
      else process.exitCode = 2;
      return false;
    }
    // Without a UI, the first prompt comes straight after start-up, which has read the files.
    const isFresh = phase.name === "entered" && !ctx.hasUI;
    const { state } = this.#main.role;
    if (!isFresh && ctx.isIdle() && (state.chosen || state.switched)) await this.#pickUpEdits(state);
    return true;
  }

  async #pickUpEdits(state: RoleState): Promise<void> {
    const main = this.#main;
    const ctx = this.#library.inventory.ctx();
    const { wider } = await this.#reread(state, (now) => !isSameRole(now, state));
    if (main.role.state !== state) main.warn();
    // Not every kind of client can answer a question while Pi is starting, so a resume's has waited until now.
    if (!wider || !ctx.hasUI || this.#declined.has(wider.question)) return;
    if (await ctx.ui.confirm("The role's files have changed", wider.question)) await main.commit(wider.state);
    else this.#declined.add(wider.question);
  }

  async #reread(state: RoleState, isWorthEntering: (state: RoleState) => boolean): Promise<Refreshed> {
    const refreshed = refresh(state, () => this.#library.context({ catalog: this.#library.current() }));
    if (isWorthEntering(refreshed.state)) await this.#main.commit(refreshed.state);
    this.#main.warn(refreshed.notices.map((notice) => warning("ROLE_CHANGED", notice)));
    return refreshed;
  }

  afterAnswer(): void {
    if (this.#phase.name !== "entered") return;
    this.#last = { name: "running" };
    this.#main.warn();
  }

  async #enter(wanted: string | undefined): Promise<void> {
    const main = this.#main;
    const ctx = this.#library.inventory.ctx();
    try {
      const recorded = wanted === undefined ? main.records.readState() : undefined;
      const name = wanted ?? (recorded ? recorded.wanted : this.#defaultRole());
      if (name !== undefined) await main.choose(name);
      else await (recorded ? this.#reread(recorded.state, () => true) : main.enter({}));
      if (!wanted && !recorded) this.#byDefault = main.role.state.chosen?.role;
      // A script gets all the warnings in one line, once names can be checked too.
      if (ctx.hasUI) main.warn(main.fileWarnings());
      this.#last = { name: "entered", state: main.role.state };
    } catch (cause) {
      const error = cause instanceof RoleError ? cause : new RoleError("INVALID_ROLE", messageOf(cause));
      this.#last = { name: "blocked", state: main.role.state, error, wanted, retries: true };
      if (ctx.hasUI) ctx.ui.setStatus("role", "role: not ready");
    }
  }

  #defaultRole(): string | undefined {
    const { inventory } = this.#library;
    const [ctx, workspace] = [inventory.ctx(), inventory.workspace()];
    const name = loadSettings(workspace).defaultRole;
    const ignored = workspace.projects
      .filter(({ trust }) => trust !== "trusted")
      .map(({ root }) => attempt(() => readSettingsFile(join(root, ".pi"))))
      .map((settings) => (settings instanceof RoleError ? undefined : settings.defaultRole))
      .findLast((other) => typeof other === "string" && other && other !== name);
    if ((!name && !ignored) || isForeignChild(this.#pi, ctx)) return undefined;
    if (ignored) {
      const notice = `this project's defaultRole "${oneLine(String(ignored))}" is ignored because you have not trusted its settings. ${HOW_TO_TRUST}`;
      tell(ctx, notice, "warning");
      if (ctx.hasUI && !inventory.hasTerminal) process.stderr.write(`pi-roles: ${notice}\n`);
    }
    return name;
  }
}
