// `/role`: choose a role by name, or from a list.
import type { AutocompleteItem as Completion } from "@mariozechner/pi-tui";
import { descriptionOf, isOffered } from "../catalog/entry.ts";
import { tell } from "../host/output.ts";
import type { Library } from "../session/library.ts";
import { attempt, explain, RoleError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { pickRole } from "./choose.ts";
import type { Uses } from "./command.ts";

/** Role names for an argument that has been typed as far as `prefix`. */
export function completeRole(library: Library, prefix: string): Completion[] {
  const entries = attempt(() => library.recent().entries());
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

export const role = {
  complete({ library }: Pick<Uses, "library">, prefix: string): Completion[] | null {
    const off = "off".startsWith(prefix.trim()) ? [{ value: "off", label: "off", description: "No role" }] : [];
    return unlessComplete(prefix, [...completeRole(library, prefix), ...off]);
  },

  async run(uses: Uses, argument: string): Promise<void> {
    const { main, startup, ctx } = uses;
    try {
      const name = argument || (await pickRole(uses));
      if (!name) return;
      await main.choose(name);
      if (ctx.hasUI) tell(ctx, main.describe());
      main.warn();
    } catch (error) {
      tell(ctx, explain(error), "error");
      if (ctx.hasUI) return;
      process.exitCode = 2;
      if (!main.role.state.chosen && error instanceof RoleError) startup.block(error);
    }
  },
};
