// `/role`: choose a role by name, or from a list.

import type { ExtensionCommandContext, ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { AutocompleteItem as Completion } from "@mariozechner/pi-tui";
import { descriptionOf, isOffered } from "../catalog/catalog.ts";
import { tell } from "../host/host.ts";
import { attempt, explain, RoleError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { Conversation } from "./conversation.ts";
import type { MainAgent } from "./main.ts";
import { pickRole } from "./picker.ts";
import { describeStanding } from "./switch.ts";

/** Role names for an argument that has been typed as far as `prefix`. */
export function completeRole(conversation: Conversation, prefix: string): Completion[] {
  const entries = attempt(() => conversation.recentCatalog(conversation.ctx).entries());
  const typed = prefix.trim().toLowerCase();
  const position = ({ name }: { name: string }) => name.toLowerCase().indexOf(typed);
  return (entries instanceof RoleError ? [] : entries)
    .filter((entry) => isOffered(entry) && position(entry) >= 0)
    .sort((a, b) => position(a) - position(b) || (typed ? a.name.length - b.name.length : 0))
    .slice(0, 50)
    .map((entry) => ({ value: entry.name, label: entry.name, description: oneLine(descriptionOf(entry)) }));
}

/** While a list is open, Enter picks from it instead of running the command. */
export const unlessComplete = (typed: string, items: Completion[]): Completion[] | null =>
  items.some(({ value }) => value.trim().toLowerCase() === typed.toLowerCase()) ? null : items;

export function completeRoleCommand(conversation: Conversation, prefix: string): Completion[] | null {
  const off = "off".startsWith(prefix.trim()) ? [{ value: "off", label: "off", description: "No role" }] : [];
  return unlessComplete(prefix, [...completeRole(conversation, prefix), ...off]);
}

export async function roleCommand(main: MainAgent, ctx: ExtensionCommandContext, argument: string): Promise<void> {
  const { conversation } = main;
  try {
    conversation.host.learnFrom(ctx);
    const name = argument || (await pickRole(main, ctx));
    if (!name) return;
    await main.choose(ctx, name);
    if (ctx.hasUI) tell(ctx, describeStanding(conversation));
    await main.warn(ctx);
  } catch (error) {
    fail(conversation, ctx, error);
  }
}

function fail(conversation: Conversation, ctx: ExtensionContext, error: unknown): void {
  tell(ctx, explain(error), "error");
  if (ctx.hasUI) return;
  process.exitCode = 2;
  // Nobody is there to see the mistake, and the prompts after it were not meant to run with every tool.
  if (!conversation.standing.chosen && error instanceof RoleError) conversation.held = error;
}
