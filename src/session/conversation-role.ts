// The role of one conversation, the main agent's or a subagent's, and what follows from it for each request and call.
import type { Skill } from "@mariozechner/pi-coding-agent";
import type { PromptSource, RoleView } from "../host/prompt.ts";
import { workingTools } from "../policy/access.ts";
import { ceilingOf, listsOver } from "../policy/ceiling.ts";
import { narrowed, type Policy, type ToolRules } from "../policy/policy.ts";
import type { Surroundings } from "../policy/surroundings.ts";
import { type PreparedAgent, type RoleCeiling, toolNames } from "../prepare/agent.ts";
import { listedSkills } from "../prepare/prepare.ts";
import type { ActiveTools } from "./active-tools.ts";
import type { Library } from "./library.ts";
import { roleSection } from "./role-section.ts";
import { type AllowedRule, activeRole, type RoleState, rulesFor, withRules } from "./state.ts";

/** How a subagent's conversation differs from the main one. */
export interface AsChild {
  /** Those that it started under. Nothing that happens to its parent later changes them. */
  ceilings: RoleCeiling[];
  /** What the user has allowed, which is kept in the main conversation. */
  allowed(): AllowedRule[] | undefined;
  /** Whether its text is the whole system prompt already. */
  isWholePrompt: boolean;
  place: Pick<Surroundings, "cwd" | "root" | "worktree">;
}

export class ConversationRole implements PromptSource {
  readonly tools: ActiveTools;
  state: RoleState = {};
  readonly #library: Library;
  readonly #child?: AsChild;
  #view?: RoleView;
  #offeredSkills = () => this.installedSkills();
  /** Without the user's own rules. Absent with no role. */
  #lists?: ToolRules[];
  #policy?: { allowed?: AllowedRule[]; policy: Policy };

  constructor(library: Library, tools: ActiveTools, child?: AsChild) {
    this.#library = library;
    this.tools = tools;
    this.#child = child;
  }

  get active(): PreparedAgent | undefined {
    return activeRole(this.state);
  }

  /** For messages. A model that has switched to no role is still held by the chosen one. */
  get name(): string {
    return this.active?.role ?? "off";
  }

  applyRole(state: RoleState): void {
    this.state = state;
    const { active } = this;
    const ceiling = state.switched && !state.switched.consented ? this.listsOver(active) : [];
    this.#lists = active || ceiling.length ? narrowed(active?.limits ?? [], ceiling) : undefined;
    this.#policy = undefined;
    this.enforceTools();

    const policy = this.policy();
    const text = active && !this.#child?.isWholePrompt ? active.instructions : "";
    const instructions = policy ? roleSection(text, policy) : "";
    this.#view = active && { instructions, ...this.#library.skillView(active), canLoad: this.allowsTool("load_skill") };
  }

  /** What every tool call must pass; absent with no role. */
  policy(): Policy | undefined {
    if (!this.#lists) return undefined;
    const allowed = this.#allowed();
    if (this.#policy && this.#policy.allowed === allowed) return this.#policy.policy;
    const place = this.#child?.place ?? this.#policy?.policy.surroundings ?? this.#library.place();
    const policy: Policy = {
      lists: withRules(this.#lists, rulesFor(allowed, this.active?.role)),
      tools: () => this.tools.facts(),
      surroundings: {
        ...this.#library.surroundings(place),
        worktree: place.worktree,
        skills: () => this.listedSkills(),
      },
    };
    this.#policy = { allowed, policy };
    return policy;
  }

  /** What holds down anything that the model switches or delegates to. */
  ceilings(): RoleCeiling[] {
    const { chosen } = this.state;
    const rules = rulesFor(this.#allowed(), chosen?.role);
    const own = ceilingOf(chosen && { ...chosen, limits: withRules(chosen.limits, rules) }, this.#library.tools());
    return [...(this.#child?.ceilings ?? []), own];
  }

  /** The ceilings' lists on `agent`, or on having no role. */
  listsOver(agent: PreparedAgent | undefined): ToolRules[] {
    return listsOver(this.ceilings(), agent, this.#library.tools());
  }

  /** The skills in the prompt. */
  listedSkills(): Skill[] {
    return this.#view ? listedSkills(this.#view.selectors, this.allSkills()) : this.allSkills();
  }

  /** The working tools of the next request, as a user would write them. */
  toolNames(): string[] {
    const tools = this.tools.facts().filter(({ disabledElsewhere }) => !disabledElsewhere);
    return toolNames({ tools: workingTools(this.policy()?.lists ?? [], tools) });
  }

  view = (): RoleView | undefined => this.#view;
  installedSkills = (): Skill[] => this.#library.inventory.skills();
  allSkills = (): Skill[] => this.#offeredSkills();
  offerSkills = (skills: () => Skill[]): void => {
    this.#offeredSkills = skills;
  };
  enforceTools = (): void => this.tools.enforce(this.policy()?.lists);

  allowsTool = (name: string): boolean => {
    const policy = this.policy();
    return !policy || this.tools.allows(policy.lists, name);
  };

  #allowed(): AllowedRule[] | undefined {
    return this.#child ? this.#child.allowed() : this.state.allowed;
  }
}
