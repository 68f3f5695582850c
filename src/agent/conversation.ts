// The role of one conversation, the main agent's or a subagent's, and what follows from it for each request.
import { type ExtensionAPI, type ExtensionContext, getAgentDir, type Skill } from "@mariozechner/pi-coding-agent";
import { type Catalog, loadCatalog } from "../catalog/catalog.ts";
import { Host, modelName } from "../host/host.ts";
import { keepRoleInPrompt, type RoleView } from "../host/prompt.ts";
import { type Ceiling, ceilingOf, type Limit } from "../prepare/limits.ts";
import {
  type Context,
  ceilingLimits,
  listedSkills,
  type PreparedAgent,
  toolNames,
  workingTools,
} from "../prepare/prepare.ts";
import { SkillIndex } from "../search/skill-index.ts";
import type { RoleError } from "../util/errors.ts";
import { Toolbox } from "./toolbox.ts";

export interface Standing {
  /** The role that the user chose. It is the ceiling. */
  chosen?: PreparedAgent;
  /** The role in force: the chosen one, unless the model has switched. */
  active?: PreparedAgent;
  /** Whether the user let the model's switch go above the ceiling. */
  consented?: boolean;
}

/** What a subagent has from the conversation that started it. */
export interface Parent {
  conversation: Conversation;
  ctx: ExtensionContext;
  ceilings: Ceiling[];
}

export class Conversation {
  readonly pi: ExtensionAPI;
  readonly host: Host;
  readonly toolbox: Toolbox;
  readonly skillIndex: SkillIndex;
  readonly parent?: Parent;
  /** 0 for the main agent. */
  readonly depth: number;
  standing: Standing = {};
  /** What every tool call must pass; absent with no role. */
  limits?: Limit[];
  /** Why no request may be sent: the role that was asked for could not be prepared. */
  held?: RoleError;
  /** For callers that Pi gives no context: completions, and other extensions' events. */
  ctx!: ExtensionContext;
  #view?: RoleView;
  #catalog?: Catalog;

  constructor(pi: ExtensionAPI, parent?: Parent) {
    this.pi = pi;
    this.host = new Host(pi);
    this.toolbox = new Toolbox(pi, this.host);
    this.skillIndex = parent?.conversation.skillIndex ?? new SkillIndex(getAgentDir());
    this.parent = parent;
    this.depth = parent ? parent.conversation.depth + 1 : 0;

    pi.on("session_start", (_event, ctx) => {
      this.ctx = ctx;
    });
    const enforceTools = () => this.limits && this.toolbox.enforce(this.limits);
    keepRoleInPrompt(pi, {
      view: () => this.#view,
      allSkills: () => this.host.skills(),
      allowsTool: (name) => this.allows(name),
      enforceTools,
    });
    // Tools that are registered late switch themselves on. 0.73.1 builds its prompt before `before_agent_start`.
    pi.on("input", enforceTools);
    pi.on("tool_execution_end", enforceTools);
  }

  /** Puts a standing in force. */
  stand(standing: Standing, instructions = standing.active?.instructions ?? ""): void {
    const { chosen, active, consented } = standing;
    this.standing = standing;
    this.held = undefined;
    this.#view = active && {
      instructions,
      listed: (skills) => listedSkills(active.skillSelectors, skills),
    };
    const ceiling = active === chosen || consented ? [] : this.ceilingFor(active);
    this.limits = active || ceiling.length ? [...(active?.limits ?? [[]]), ...ceiling] : undefined;
    this.toolbox.enforce(this.limits);
  }

  /** The skills in the prompt. */
  listedSkills(): Skill[] {
    const skills = this.host.skills();
    return this.#view?.listed(skills) ?? skills;
  }

  /** The working tools of the next request, as a user would write them. */
  toolNames(): string[] {
    const inventory = this.toolbox.inventory().filter(({ withdrawn }) => !withdrawn);
    return toolNames({ tools: workingTools(this.limits ?? [], inventory) });
  }

  allows(tool: string): boolean {
    return !this.limits || this.toolbox.allows(this.limits, tool);
  }

  /** What holds down anything that the model switches or delegates to. */
  ceilings(): Ceiling[] {
    return [...(this.parent?.ceilings ?? []), ceilingOf(this.standing.chosen, this.#tools())];
  }

  /** The ceilings' limits on `role`, or on having no role. */
  ceilingFor(role: PreparedAgent | undefined): Limit[] {
    return role ? ceilingLimits(this.ceilings(), role) : this.ceilings().flatMap(({ limits }) => limits);
  }

  /** The roles as they are on disk now. */
  loadCatalog(ctx: ExtensionContext): Catalog {
    this.#catalog = this.parent?.conversation.loadCatalog(this.parent.ctx) ?? loadCatalog(this.host.workspace(ctx));
    return this.#catalog;
  }

  /** The roles as they were last read, for work that is done on every prompt or keystroke. */
  recentCatalog(ctx: ExtensionContext): Catalog {
    return this.#catalog ?? this.loadCatalog(ctx);
  }

  /** What a role is prepared against. A subagent's is its parent's: it may delegate more than it has itself. */
  context(ctx: ExtensionContext, given: Partial<Context> = {}): Context {
    const catalog = given.catalog ?? this.loadCatalog(ctx);
    return { ...given, ...this.inventory(ctx, given.skills), catalog };
  }

  inventory(ctx: ExtensionContext, skills?: Context["skills"]): Pick<Context, "models" | "tools" | "skills"> {
    return {
      models: this.host.models(ctx).map(modelName),
      tools: this.#tools(),
      skills: skills ?? this.root.host.skills(),
    };
  }

  get root(): Conversation {
    return this.parent?.conversation.root ?? this;
  }

  #tools(): Context["tools"] {
    return this.root.toolbox.inventory();
  }
}
