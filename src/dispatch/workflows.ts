// The bridge to pi-extensible-workflows: registers our hook with its `agentPreparationHooks`.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { Conversation } from "../agent/conversation.ts";
import { tell } from "../host/host.ts";
import { isForeignChild } from "../host/nesting.ts";
import { explain, RoleError } from "../util/errors.ts";
import { type Configuration, configure, type HookContext } from "./workflows-hook.ts";

/** Conversations whose workflow agents pass through our hook. */
export const holdsWorkflows = new WeakSet<Conversation>();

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

/** With `ctx`, the user is told if the hook's name is taken. */
export function hookWorkflows(
  conversation: Conversation,
  { api }: { api?: Registry },
  source: string,
  ctx?: ExtensionContext,
): void {
  if (holdsWorkflows.has(conversation) || !api?.agentPreparationHooks) return;
  const isTaken = api.agentPreparationHooks().some(({ name }) => name === "roles");
  // Inside a workflow's child the hook is our parent's.
  if (isTaken && ctx && !isForeignChild(conversation.pi, ctx)) {
    tell(ctx, "another extension already gives workflow agents their `role`, so pi-roles does not.", "warning");
  }
  if (isTaken || api.frozen) return;

  const prepare = (configuration: Configuration, context: HookContext): void => {
    try {
      configure(conversation, configuration, context);
    } catch (error) {
      if (!(error instanceof RoleError)) throw error;
      const code = error.code === "UNKNOWN_MODEL" ? error.code : "INVALID_METADATA";
      throw Object.assign(new Error(explain(error)), { code });
    }
  };
  api.register({
    version: "1.0.0",
    headline: "Roles from pi-roles",
    source,
    agentPreparationHooks: { roles: { optionsSchema, prepare } },
  });
  holdsWorkflows.add(conversation);
}
