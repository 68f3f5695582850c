// The roles on disk, and what they are prepared against. The process has one, which subagents share: a child may
// delegate more than it has itself.

import { join, relative } from "node:path";
import { type Catalog, loadCatalog } from "../catalog/catalog.ts";
import { findProjects } from "../catalog/project.ts";
import { RoleCache } from "../catalog/role-cache.ts";
import { modelName } from "../host/host.ts";
import type { Inventory } from "../host/inventory.ts";
import { findProtectedPaths } from "../host/protected-paths.ts";
import type { SkillView } from "../host/skill-section.ts";
import { permits, type ToolFacts } from "../policy/policy.ts";
import type { Sandbox } from "../policy/sandbox/index.ts";
import type { Surroundings } from "../policy/surroundings.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import type { Context } from "../prepare/prepare.ts";
import { describeCost } from "../ui/cost.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { roleSection } from "./role-section.ts";

export class Library {
  readonly inventory: Inventory;
  /** The main conversation's. */
  readonly tools: () => ToolFacts[];
  readonly #sandbox: Sandbox;
  readonly #cache: () => RoleCache | undefined;
  #last?: { catalog: Catalog; protectedPaths(): string[] };

  /** `build` tells this code from every other version of it. Without one, nothing is cached on disk. */
  constructor(inventory: Inventory, tools: () => ToolFacts[], sandbox: Sandbox, build?: string) {
    this.inventory = inventory;
    this.tools = tools;
    this.#sandbox = sandbox;
    this.#cache = once(() => (build ? new RoleCache(inventory.agentDir, build) : undefined));
  }

  saveCache(): void {
    this.#cache()?.save();
  }

  /** The roles as they are on disk now. */
  read(): Catalog {
    const catalog = loadCatalog(this.inventory.workspace(), { cache: this.#cache() });
    this.#last = { catalog, protectedPaths: once(() => findProtectedPaths(catalog, this.inventory.extensions())) };
    return catalog;
  }

  /** The same, for every prompt and dispatch: the files are read again only if one has changed. */
  current(): Catalog {
    const { catalog } = this.#last ?? {};
    const isSame = catalog && JSON.stringify(catalog.workspace) === JSON.stringify(this.inventory.workspace());
    return isSame && !catalog.isStale() ? catalog : this.read();
  }

  /** The roles as they were last read, for every keystroke. */
  recent(): Catalog {
    return this.#last?.catalog ?? this.read();
  }

  context(given: Partial<Context> = {}): Context {
    const { inventory } = this;
    const catalog = given.catalog ?? this.read();
    const { model } = inventory.ctx();
    return {
      catalog,
      models: inventory.models().map(modelName),
      currentModel: model && modelName(model),
      tools: this.tools(),
      skills: inventory.skills(),
      surroundings: this.surroundings(catalog.workspace),
      ...given,
    };
  }

  skillView({ skillSelectors, limits }: PreparedAgent): SkillView {
    const canLoad = this.inventory.flagsAllow("load_skill") && permits(limits, "load_skill", this.tools);
    return { selectors: skillSelectors, canLoad, namesOthers: this.#last?.catalog.settings.skillNames ?? true };
  }

  /** What `agent` adds to each request: its text, the line with its scopes, and its skills. */
  costOf(agent: PreparedAgent): string {
    const policy = { lists: agent.limits, tools: once(this.tools), surroundings: this.surroundings(this.place()) };
    return describeCost(roleSection(agent.instructions, policy), this.skillView(agent), this.inventory.skills());
  }

  /** Where the main agent works. */
  place(): Pick<Surroundings, "cwd" | "root" | "worktree"> {
    const { cwd } = this.inventory.ctx();
    return { cwd, root: findProjects(cwd).root };
  }

  surroundings({ cwd, root }: { cwd: string; root: string }): Surroundings {
    return {
      cwd,
      root,
      otherRoots: once(() => {
        const start = this.inventory.ctx().cwd;
        const { folders, gitRoot = start } = findProjects(start);
        const roots = [gitRoot, ...folders].flatMap((each) => [each, join(cwd, relative(start, each))]);
        return [...new Set(roots)].filter((each) => each !== root);
      }),
      pathsFor: this.inventory.host.pathsFor,
      skills: () => [],
      protectedPaths: () => {
        // A resumed role keeps working while a settings file is broken.
        const isRead = this.#last ?? !(attempt(() => this.read()) instanceof RoleError);
        return isRead && this.#last ? this.#last.protectedPaths() : [this.inventory.agentDir];
      },
      // Another extension's `bash` may run its lines anywhere, such as on another machine.
      hasSandbox: () =>
        this.inventory.isBuiltIn("bash") && this.#sandbox.works({ cwd, root, writable: [], readOnly: [] }),
    };
  }
}
