// The bridge to pi-extensible-workflows: registers our hook with its `agentPreparationHooks`.
import { explain, RoleError } from "../util/errors.ts";
import { type Configuration, configure, type HookContext, type Uses } from "./workflows-hook.ts";

const SLOT = Symbol.for("pi-extensible-workflows.workflow-registry");

interface Registry {
  frozen: boolean;
  register(extension: object): void;
  /** Missing before version 6. */
  agentPreparationHooks?(): { name: string }[];
}

const optionsSchema = {
  type: "object",
  properties: { role: { type: "string" }, parameters: { type: "object" } },
  additionalProperties: true,
};

export class Workflows {
  /** `taken`: another extension has a hook of our name. */
  state: "absent" | "hooked" | "taken" = "absent";
  readonly #uses: Uses;
  readonly #entry: string;

  /** `entry` is the URL of the file that Pi loaded. */
  constructor(uses: Uses, entry: string) {
    this.#uses = uses;
    this.#entry = entry;
  }

  /** That package's registry is open during our factory if it loaded first, and at `session_start` if we did. */
  tryToHook(): void {
    const api = (Reflect.get(globalThis, SLOT) as { api?: Registry } | undefined)?.api;
    if (this.state === "hooked" || !api?.agentPreparationHooks) return;
    if (api.agentPreparationHooks().some(({ name }) => name === "roles")) this.state = "taken";
    if (this.state === "taken" || api.frozen) return;

    const prepare = (configuration: Configuration, context: HookContext): void => {
      try {
        configure(this.#uses, configuration, context);
      } catch (error) {
        if (!(error instanceof RoleError)) throw error;
        const code = error.code === "UNKNOWN_MODEL" ? error.code : "INVALID_METADATA";
        throw Object.assign(new Error(explain(error)), { code });
      }
    };
    api.register({
      version: "1.0.0",
      headline: "Roles from pi-roles",
      source: this.#entry,
      agentPreparationHooks: { roles: { optionsSchema, prepare } },
    });
    this.state = "hooked";
  }
}
