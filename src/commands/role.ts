// `/role`, and the key that cycles: the user's choice of a role.
import type { AutocompleteItem as Completion } from "@mariozechner/pi-tui";
import type { Catalog } from "../catalog/catalog.ts";
import { descriptionOf, isOffered } from "../catalog/entry.ts";
import { isOff } from "../catalog/lookup.ts";
import { noteChosen, recentRoles } from "../catalog/recent.ts";
import { tell } from "../host/output.ts";
import type { Library } from "../session/library.ts";
import { attempt, explain, messageOf, RoleError, UsageError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { pickRole } from "./choose.ts";
import type { Uses } from "./command.ts";

const MOST_WORDS_IN_A_NAME = 8;

/** Role names for an argument that has been typed as far as `prefix`. */
export function completeRole(library: Library, prefix: string): Completion[] {
  const entries = attempt(() => library.recent().entries());
  const typed = prefix.trimStart().toLowerCase();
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
    return prefix === "-" ? null : unlessComplete(prefix, [...completeRole(library, prefix), ...off]);
  },

  async run(uses: Uses, argument: string): Promise<void> {
    const { main, library, startup, ctx } = uses;
    let text = "";
    try {
      const [given, rest] = argument ? splitName(argument, () => library.current()) : [await pickRole(uses), ""];
      text = rest;
      const name = given === "-" ? main.role.state.previous : given;
      if (given === "-" && !name) throw new UsageError("there is no earlier role in this conversation to go back to.");
      if (!name) return;
      await choose(uses, name);
    } catch (error) {
      tell(ctx, explain(error), "error");
      if (ctx.hasUI) return text ? ctx.ui.setEditorText(`/role ${argument}`) : undefined;
      process.exitCode = 2;
      if (error instanceof RoleError) startup.block(error);
      return;
    }
    if (text) await send(uses, text, { expand: true });
  },
};

/** `code reviewer check this` gives the longest run of words that names a role, and the text after it. */
function splitName(argument: string, catalog: () => Catalog): [name: string, text: string] {
  const [, , quoted, after = ""] = /^(["'])(.+?)\1(?:\s+(.*))?$/s.exec(argument) ?? [];
  if (quoted) return [quoted, after];
  const ends = Array.from(argument.matchAll(/\S+/g), (word) => word.index + word[0].length).slice(
    0,
    MOST_WORDS_IN_A_NAME,
  );
  const isOneWord = ends.length === 1 || /^(off|-)\s/i.test(argument);
  const end = (isOneWord ? undefined : ends.findLast((at) => catalog().find(argument.slice(0, at)))) ?? ends[0];
  return [argument.slice(0, end), argument.slice(end).trim()];
}

/** Enters a role as the user's own choice, and says what it comes to. */
export async function choose({ main, inventory, ctx }: Uses, name: string, { isCycling = false } = {}): Promise<void> {
  await main.choose(name);
  const { chosen } = main.role.state;
  // Cycling must not reorder what it cycles through.
  if (chosen && !isCycling) noteChosen(inventory.agentDir, chosen.role);
  if (ctx.hasUI) tell(ctx, main.describeToUser());
  main.warn();
}

/** Sends `text` as the user's prompt. Without a UI, Pi ends once the command has, so that waits for the answer. */
export async function send({ inventory, ctx }: Uses, text: string, { expand }: { expand: boolean }): Promise<void> {
  const sent = inventory
    .session()
    .prompt(text, { expandPromptTemplates: expand, streamingBehavior: "followUp" })
    .catch((error) => {
      tell(ctx, messageOf(error), "error");
      if (ctx.hasUI) ctx.ui.setEditorText(text);
      else process.exitCode = 1;
    });
  if (!ctx.hasUI) await sent;
}

/** Goes on to the next of `roles.cycle`, or else of the roles that were chosen lately. */
export async function cycle(uses: Uses): Promise<void> {
  const { main, library, inventory, ctx } = uses;
  try {
    const catalog = library.current();
    const known = (name: string) => (isOff(name) ? "off" : catalog.find(name)?.name);
    const { cycle: configured } = catalog.settings;
    const names =
      configured?.map((name) => known(name) ?? name) ??
      recentRoles(inventory.agentDir).flatMap((name) => known(name) ?? []);
    const now = main.role.state.chosen?.role ?? "off";
    const next = names[(names.indexOf(now) + 1) % names.length];
    if (next && next !== now) await choose(uses, next, { isCycling: true });
    else tell(ctx, "There is no other role to cycle to yet. Choose some with /role, or list them in roles.cycle.");
  } catch (error) {
    tell(ctx, explain(error), "error");
  }
}
