// The model and thinking level under a role. The user's own choices win, and come back when the role is left.
import type { ModelChoice } from "../prepare/model.ts";
import { THINKING_LEVELS, type Thinking } from "../role/schema.ts";
import { RoleError } from "../util/errors.ts";

type Key = "model" | "thinking";

export interface ModelWithoutRole {
  /** What applies where no role says otherwise. */
  own: Pick<ModelChoice, Key>;
  /** Picked by hand, and so kept until the user chooses a role that names one. */
  picked: Record<Key, boolean>;
}

export interface ModelSwitches {
  current(): Pick<ModelChoice, Key>;
  /** Says whether the model could be set. */
  setModel(name: string): Promise<boolean>;
  setThinking(level: Thinking): void;
  flags(): { model?: string; thinking?: string };
}

export class ModelSelection {
  readonly #pi: ModelSwitches;
  #state?: ModelWithoutRole;
  /** The choice when we last looked; absent while we are changing it. */
  #seen?: ModelChoice;

  constructor(pi: ModelSwitches) {
    this.#pi = pi;
  }

  /** Starts again from the choice that Pi has restored. */
  restore(saved?: ModelWithoutRole): void {
    const now = this.#pi.current();
    this.#seen = now;
    const byFlag = this.#setByFlag();
    this.#state ??= {
      own: {
        model: (!byFlag.model && saved?.own.model) || now.model,
        thinking: (!byFlag.thinking && saved?.own.thinking) || now.thinking,
      },
      picked: { model: false, thinking: false, ...saved?.picked },
    };
  }

  save(): ModelWithoutRole | undefined {
    return structuredClone(this.#state);
  }

  /** Notes a change that was not ours. */
  observe(): void {
    if (!this.#seen || !this.#state) return;
    const now = this.#pi.current();
    // A new model can move the thinking level by itself.
    const changed = (["model", "thinking"] as const).find((key) => now[key] !== this.#seen?.[key]);
    if (changed) {
      Object.assign(this.#state.own, { [changed]: now[changed] });
      this.#state.picked[changed] = true;
    }
    this.#seen = now;
  }

  /** What of a role's choice would take effect. */
  effective(role: ModelChoice | undefined, { byUser }: { byUser: boolean }): ModelChoice {
    const isFree = (key: Key) => !this.#setByFlag()[key] && (byUser || !this.#state?.picked[key]);
    return {
      model: isFree("model") ? role?.model : undefined,
      thinking: isFree("thinking") ? role?.thinking : undefined,
    };
  }

  async apply(role: ModelChoice | undefined, how: { byUser: boolean }): Promise<void> {
    this.observe();
    if (!this.#state) return;
    const { own, picked } = this.#state;
    const fromRole = this.effective(role, how);
    const [model, thinking] = [fromRole.model ?? own.model, fromRole.thinking ?? own.thinking];
    const changesModel = model !== undefined && model !== this.#seen?.model;
    this.#seen = undefined;
    try {
      if (changesModel && !(await this.#pi.setModel(model)) && fromRole.model) {
        throw new RoleError("UNKNOWN_MODEL", `the model ${model} is not available. Log in to its provider.`);
      }
      if (thinking && thinking !== this.#pi.current().thinking) this.#pi.setThinking(thinking);
      if (fromRole.model) picked.model = false;
      if (fromRole.thinking) picked.thinking = false;
    } finally {
      this.#seen = this.#pi.current();
    }
  }

  #setByFlag(): Record<Key, boolean> {
    const { model, thinking } = this.#pi.flags();
    return {
      model: Boolean(model),
      thinking: Boolean(thinking) || THINKING_LEVELS.some((level) => model?.endsWith(`:${level}`)),
    };
  }
}
