// Routing in the main conversation. All that it adds is one message after the user's, so the cached prefix stays whole.
import {
  type BeforeAgentStartEventResult,
  type ExtensionContext,
  parseSkillBlock,
} from "@mariozechner/pi-coding-agent";
import { type Catalog, loadCatalog } from "../catalog/catalog.ts";
import { tell } from "../host/output.ts";
import type { SkillIndex } from "../search/skill-index.ts";
import type { ConversationRole } from "../session/conversation-role.ts";
import type { Library } from "../session/library.ts";
import { attempt, formatProblem, RoleError } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { logDecision, logLoadedSkill, quietNotice } from "./log.ts";
import { messageFor, shownOn } from "./message.ts";
import { Router } from "./router.ts";

export class Routing {
  readonly #library: Library;
  readonly #role: ConversationRole;
  readonly #router: () => Router;
  #hasRouted = false;

  constructor(library: Library, role: ConversationRole, index: () => SkillIndex) {
    this.#library = library;
    this.#role = role;
    this.#router = once(() => new Router(index()));
  }

  noticeQuietLenses(ctx: ExtensionContext): void {
    const catalog = this.#catalog(() => this.#library.recent());
    const notice = catalog && this.#router().hasLenses(catalog) && quietNotice(catalog.workspace);
    if (notice) tell(ctx, notice);
  }

  async route(written: string, ctx: ExtensionContext): Promise<BeforeAgentStartEventResult | undefined> {
    // Without a UI, the first prompt comes straight after start-up, which has read the roles.
    const catalog = this.#catalog(() =>
      this.#hasRouted || ctx.hasUI ? this.#library.current() : this.#library.recent(),
    );
    this.#hasRouted = true;
    if (!catalog) return undefined;
    // `/skill:name` puts the skill's whole text before what the user wrote.
    const block = parseSkillBlock(written);
    const prompt = block ? (block.userMessage ?? "") : written;
    const role = this.#role.active;
    const decision = await this.#router().route({
      prompt,
      catalog,
      role,
      skills: this.#role.allSkills(),
      canLoad: !block && this.#role.allowsTool("load_skill"),
      earlier: shownOn(ctx.sessionManager.getBranch()),
    });
    for (const problem of decision.warnings) tell(ctx, `${problem.code}: ${formatProblem(problem)}`, "warning");
    logDecision(catalog, role?.role, prompt, decision);
    return decision.text ? { message: messageFor(decision.text, decision.shown) } : undefined;
  }

  noteLoadedSkill(details: unknown): void {
    const role = this.#role.active?.role;
    if (role) logLoadedSkill(this.#library.inventory.workspace(), role, details, this.#role.listedSkills());
  }

  /** A catalog that cannot be read is reported where a role is asked for. A project's must not stop the user's lenses. */
  #catalog(read: () => Catalog): Catalog | undefined {
    const whole = attempt(read);
    const catalog =
      whole instanceof RoleError
        ? attempt(() => loadCatalog({ ...this.#library.inventory.workspace(), projects: [] }))
        : whole;
    return catalog instanceof RoleError ? undefined : catalog;
  }
}
