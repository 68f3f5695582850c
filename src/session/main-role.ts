// The main agent's role: entering one with its model and footer, and recording it on the branch.
import { isOff } from "../catalog/lookup.ts";
import { tell } from "../host/output.ts";
import { skillTiers } from "../host/skill-section.ts";
import { withAllowedAccess } from "../prepare/consent.ts";
import { prepareAgent } from "../prepare/prepare.ts";
import { unmatched } from "../prepare/unmatched.ts";
import type { ToolRule } from "../role/rules.ts";
import { footer, handoffLine } from "../ui/labels.ts";
import { formatProblem, type Problem } from "../util/errors.ts";
import { someOf } from "../util/text.ts";
import type { ConversationRole } from "./conversation-role.ts";
import type { Library } from "./library.ts";
import type { ModelSelection } from "./model-selection.ts";
import type { Records } from "./records.ts";
import { activeRole, type RoleState } from "./state.ts";

const MOST_WARNINGS = 4;

export class MainRole {
  readonly role: ConversationRole;
  readonly model: ModelSelection;
  readonly records: Records;
  readonly #library: Library;
  /** Until a role has touched this conversation, we write nothing into it. */
  #hasHadRole = false;
  #isOffering = false;
  readonly #told = new Set<string>();

  constructor(library: Library, role: ConversationRole, model: ModelSelection, records: Records) {
    this.#library = library;
    this.role = role;
    this.model = model;
    this.records = records;
  }

  get hasHadRole(): boolean {
    return this.#hasHadRole;
  }

  /** Takes over the tools and model that Pi has restored for this branch. */
  restore(): void {
    const saved = this.records.readWithoutRole();
    this.#hasHadRole ||= Boolean(saved);
    this.role.tools.restore(saved?.tools);
    this.model.restore(saved?.model);
  }

  /** Puts a state in force. The model goes first, as the one step that can fail. */
  async enter(state: RoleState, { byUser = false } = {}): Promise<void> {
    await this.model.apply(activeRole(state), { byUser });
    if (byUser) this.role.tools.forgetDisabledElsewhere();
    this.#apply(state);
  }

  /** Enters a state and records it on the branch. */
  async commit(state: RoleState, how?: { byUser: boolean }): Promise<void> {
    await this.enter(state, how);
    this.records.writeState(state);
  }

  /** The user's choice of a role, or of `off`. */
  async choose(name: string): Promise<void> {
    const context = isOff(name) ? undefined : this.#library.context();
    const chosen = context && withAllowedAccess(prepareAgent({ role: name }, context), context);
    const { state } = this.role;
    const before = state.chosen?.role ?? "off";
    // Choosing the same role again only reads its files anew, and takes back a switch.
    const isSame = before === (chosen?.role ?? "off");
    await this.commit(isSame ? { ...state, chosen, switched: undefined } : { chosen, previous: before }, {
      byUser: true,
    });
  }

  /** Adds the user's own rules for every agent in `role`, until they choose another role. */
  allow(role: string, rules: readonly ToolRule[]): void {
    const { state } = this.role;
    this.#apply({ ...state, allowed: [...(state.allowed ?? []), ...rules.map((rule) => ({ role, rule }))] });
    this.records.writeState(this.role.state);
  }

  /** The role in force, with the tools and skills of the next request. */
  describe(): string {
    const { active } = this.role;
    const skills = active
      ? someOf(
          this.role.listedSkills().map(({ name }) => name),
          12,
        )
      : "all";
    return `${active ? `Role: ${active.role}` : "No role"}. Tools: ${someOf(this.role.toolNames(), 40)}. Skills: ${skills}.`;
  }

  /** The same for the user, with how many skills the model can see or find. */
  describeToUser(): string {
    const view = this.role.view();
    if (!view) return this.describe();
    const skills = this.role.allSkills();
    const { listed, others } = skillTiers(view, skills);
    const searchable = view.canLoad ? skills.filter((skill) => !skill.disableModelInvocation).length : 0;
    const counts = `${listed.length} listed, ${others.named} named, ${searchable} searchable`;
    return `Role: ${this.role.name}. Tools: ${someOf(this.role.toolNames(), 40)}. Skills: ${counts}.`;
  }

  /** Shows what the active role hands on to, or with `false` takes that away. It never takes the keyboard. */
  offerHandoffs(shown: boolean): void {
    const { hasUI, ui } = this.#library.inventory.ctx();
    const line = shown ? handoffLine(this.role.active?.handoffs ?? []) : undefined;
    if (hasUI && (line || this.#isOffering)) ui.setWidget("role-handoffs", line ? [line] : undefined);
    this.#isOffering = Boolean(line);
  }

  /** What is amiss in the active role's files. */
  fileWarnings(): Problem[] {
    return this.role.active?.warnings ?? [];
  }

  /** Which of the names in them match nothing. */
  nameWarnings(): Problem[] {
    const { inventory, tools } = this.#library;
    const isConnecting = inventory.isConnecting() || !tools().some(({ name }) => name.startsWith("mcp__"));
    const expected = (name: string) => inventory.flagsAllow(name) && !(isConnecting && name.startsWith("mcp__"));
    const { active } = this.role;
    return active ? unmatched(active, { skills: inventory.skills(), tools: tools() }, expected) : [];
  }

  /** Tells the user, in one line, those of `problems` that they have not been told in this conversation. */
  warn(problems = [...this.fileWarnings(), ...this.nameWarnings()]): void {
    const fresh = [...new Set(problems.map(formatProblem))].filter((line) => !this.#told.has(line));
    for (const line of fresh) this.#told.add(line);
    const more = fresh.length > MOST_WARNINGS ? ` And ${fresh.length - MOST_WARNINGS} more; see /roles check.` : "";
    if (fresh.length) tell(this.#library.inventory.ctx(), fresh.slice(0, MOST_WARNINGS).join(" ") + more, "warning");
  }

  /** Records what the user has without a role, after they or another extension may have changed it. */
  recordWithoutRole(): void {
    this.model.observe();
    if (this.#hasHadRole) this.records.writeWithoutRole({ tools: this.role.tools.save(), model: this.model.save() });
  }

  #apply(state: RoleState): void {
    const { inventory } = this.#library;
    const active = activeRole(state);
    if (active?.role !== this.role.active?.role) this.offerHandoffs(false);
    this.role.applyRole(state);
    this.#hasHadRole ||= Boolean(active);
    this.recordWithoutRole();
    const { hasUI, ui } = inventory.ctx();
    const allowed = state.allowed?.map(({ rule }) => rule);
    if (hasUI)
      ui.setStatus("role", footer({ active, chosen: state.switched && state.chosen, allowed }, inventory.hasTerminal));
  }
}
