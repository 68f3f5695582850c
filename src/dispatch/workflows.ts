// The bridge to pi-extensible-workflows: registers our hook with its `agentPreparationHooks`.

import type { Conversation } from "../agent/conversation.ts";
import { tell } from "../host/host.ts";
import { explain, RoleError } from "../role/errors.ts";
import { lazily } from "../role/lazy.ts";
import type { Configuration, HookContext } from "./workflows-hook.ts";

/** Conversations whose workflow agents pass through our hook. */
export const holdsWorkflows = new WeakSet<Conversation>();

interface Registry {
  frozen: boolean;
  register(extension: object): void;
  agentPreparationHooks?(): { name: string }[];
}

const SLOT = Symbol.for("pi-extensible-workflows.workflow-registry");

/** The registry is open during our factory if that package loaded first, and at `session_start` if we did. */
export function bridgeWorkflows(conversation: Conversation, entryUrl: string): void {
  let taken = false;
  const register = (): void => {
    const registry = (Reflect.get(globalThis, SLOT) as { api?: Registry } | undefined)?.api;
    if (holdsWorkflows.has(conversation) || !registry?.agentPreparationHooks || registry.frozen) return;
    taken = registry.agentPreparationHooks().some(({ name }) => name === "roles");
    if (taken) return;
    const optionsSchema = {
      type: "object",
      properties: { role: { type: "string" }, parameters: { type: "object" } },
      additionalProperties: true,
    };
    const prepare = async (configuration: Configuration, context: HookContext): Promise<void> => {
      try {
        (await lazily(() => import("./workflows-hook.ts"))).configure(conversation, configuration, context);
      } catch (error) {
        if (!(error instanceof RoleError)) throw error;
        throw Object.assign(new Error(explain(error)), {
          code: error.code === "UNKNOWN_MODEL" ? error.code : "INVALID_METADATA",
        });
      }
    };
    registry.register({
      version: "1.0.0",
      headline: "Roles from pi-roles",
      source: entryUrl,
      agentPreparationHooks: { roles: { optionsSchema, prepare } },
    });
    holdsWorkflows.add(conversation);
  };
  register();
  conversation.pi.on("session_start", ({ reason }, ctx) => {
    register();
    if (taken && reason === "startup")
      tell(ctx, "another extension already gives workflow agents their `role`, so pi-roles does not.", "warning");
  });
}
