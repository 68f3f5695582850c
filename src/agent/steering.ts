// The model and thinking level under a role. The user's own choices win, and come back when the role is left.
import type { ExtensionAPI, ExtensionContext } from "@mariozechner/pi-coding-agent";
import { type Host, modelName } from "../host/host.ts";
import type { ModelChoice } from "../prepare/model.ts";
import { THINKING_LEVELS } from "../role/schema.ts";
import { RoleError } from "../util/errors.ts";

export interface SavedSteering {
  /** What applies where no role says otherwise. */
  own: ModelChoice;
  /** Picked by hand, and so kept until the user chooses a role that names one. */
  picked: { model: boolean; thinking: boolean };
}

export class Steering {
  readonly #pi: ExtensionAPI;
  readonly #host: Host;
  #state?: SavedSteering;
  /** The choice when we last looked; absent while we are changing it. */
  #seen?: ModelChoice;

  constructor(pi: ExtensionAPI, host: Host) {
    this.#pi = pi;
    this.#host = host;
  }

  /** Starts again from the choice that Pi has restored. */
  adopt(ctx: ExtensionContext, saved?: SavedSteering): void {
    const now = this.#now(ctx);
    this.#seen = now;
    if (this.#state) return;
    const { model, thinking } = this.#flagged();
    this.#state = {
      own: {
        model: (!model && saved?.own.model) || now.model,
        thinking: (!thinking && saved?.own.thinking) || now.thinking,
      },
      picked: { model: false, thinking: false, ...saved?.picked },
    };
  }

  save(): SavedSteering | undefined {
    return structuredClone(this.#state);
  }

  /** Notes a change that was not ours. */
  observe(ctx: ExtensionContext): void {
    if (!this.#seen || !this.#state) return;
    const now = this.#now(ctx);
    // A new model can move the thinking level by itself.
    const changed = (["model", "thinking"] as const).find((key) => now[key] !== this.#seen?.[key]);
    if (changed) {
      Object.assign(this.#state.own, { [changed]: now[changed] });
      this.#state.picked[changed] = true;
    }
    this.#seen = now;
  }

  /** What of a role's choice would take effect. */
  effective(role: ModelChoice | undefined, byUser: boolean): ModelChoice {
    const free = (key: keyof ModelChoice) => !this.#flagged()[key] && (byUser || !this.#state?.picked[key]);
    return { model: free("model") ? role?.model : undefined, thinking: free("thinking") ? role?.thinking : undefined };
  }

  async apply(ctx: ExtensionContext, role: ModelChoice | undefined, byUser: boolean): Promise<void> {
    this.observe(ctx);
    if (!this.#state) return;
    const { own, picked } = this.#state;
    const fromRole = this.effective(role, byUser);
    const [name, thinking] = [fromRole.model ?? own.model, fromRole.thinking ?? own.thinking];
    const model =
      name === this.#seen?.model ? undefined : this.#host.models(ctx).find((other) => modelName(other) === name);
    this.#seen = undefined;
    try {
      if (model && !(await this.#host.withoutSaving(() => this.#pi.setModel(model))) && fromRole.model) {
        throw new RoleError("UNKNOWN_MODEL", `the model ${name} is not available. Log in to its provider.`);
      }
      if (thinking && thinking !== this.#pi.getThinkingLevel())
        this.#host.withoutSaving(() => this.#pi.setThinkingLevel(thinking));
      if (fromRole.model) picked.model = false;
      if (fromRole.thinking) picked.thinking = false;
    } finally {
      this.#seen = this.#now(ctx);
    }
  }

  #now(ctx: ExtensionContext): ModelChoice {
    return { model: ctx.model && modelName(ctx.model), thinking: this.#pi.getThinkingLevel() };
  }

  #flagged(): Record<keyof ModelChoice, boolean> {
    const { model, thinking } = this.#host.flags;
    return {
      model: Boolean(model),
      thinking: Boolean(thinking) || THINKING_LEVELS.some((level) => model?.endsWith(`:${level}`)),
    };
  }
}
