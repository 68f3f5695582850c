// The list behind a bare `/role`: the picker in the terminal, a plain select over RPC, or just the names.
import type { Catalog } from "../catalog/catalog.ts";
import { descriptionOf, type Entry, isOffered } from "../catalog/entry.ts";
import { recentRoles } from "../catalog/recent.ts";
import { print } from "../host/output.ts";
import { compose, lastSet } from "../prepare/compose.ts";
import { prepareAgent } from "../prepare/prepare.ts";
import { badge, paint } from "../ui/labels.ts";
import { type Choice, Picker, type Preview } from "../ui/picker.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { oneLine, someOf } from "../util/text.ts";
import type { Uses } from "./command.ts";

export async function pickRole({ main, library, inventory, ctx }: Uses): Promise<string | undefined> {
  const context = library.context();
  const active = main.role.name;
  const off: Choice = { name: "off", description: "No role", label: () => "○ off", words: "off no role" };
  const { catalog } = context;
  const lately = [...(catalog.settings.cycle ?? []), ...recentRoles(inventory.agentDir)].flatMap(
    (name) => catalog.find(name) ?? [],
  );
  const others = catalog.entries().filter((entry) => entry.name === active || !isOnlyLens(entry));
  const choices = [
    ...[...new Set([...lately, ...others])].filter(isOffered).map((entry) => toChoice(entry, catalog)),
    off,
  ];

  if (!inventory.hasTerminal) {
    if (ctx.hasUI)
      return ctx.ui.select(
        "Role",
        choices.map(({ name }) => name),
      );
    await print(
      inventory,
      choices
        .map(({ name, description }) => `${name === active ? "*" : " "} ${name}  ${oneLine(description)}`)
        .join("\n"),
    );
    return undefined;
  }

  const preview = ({ name, description }: Choice): Preview => {
    if (name === "off") return [["about", "Pi as it is without a role: its own tools, and every skill."]];
    const agent = attempt(() => prepareAgent({ role: name }, context));
    if (agent instanceof RoleError) return [["error", oneLine(agent.message, 400)]];
    const { model, thinking } = main.model.effective(agent, { byUser: true });
    return [
      ["about", oneLine(description, 140)],
      ["parts", agent.parts.length > 1 ? someOf(agent.parts, 8) : ""],
      [
        "tools",
        someOf(
          agent.tools.flatMap(
            ({ name: tool, scopes, rules }) => rules ?? (scopes ? `${tool}(${someOf(scopes, 1)})` : tool),
          ),
          12,
        ),
      ],
      [
        "skills",
        someOf(
          agent.skills.map((skill) => skill.name),
          8,
        ),
      ],
      ["model", [model, thinking].filter(Boolean).join(", thinking ")],
      ["cost", library.costOf(agent)],
    ];
  };
  return ctx.ui.custom<string | undefined>(
    (_tui, theme, keys, done) => new Picker({ choices, active, preview, theme, keys, done }),
  );
}

function toChoice(entry: Entry, catalog: Catalog): Choice {
  const description = entry.load() instanceof RoleError ? "cannot be used" : descriptionOf(entry);
  const label = once(() => {
    const parts = attempt(() => compose(entry, catalog));
    if (parts instanceof RoleError) return paint(badge(entry.name, "✗"), "red");
    return paint(badge(entry.name, lastSet(parts, "glyph")), lastSet(parts, "color"));
  });
  return { name: entry.name, description, label, words: `${entry.name} ${description.slice(0, 500)}`.toLowerCase() };
}

/** A lens with no parts, skills, tools or model of its own. `/role NAME` can still choose it. */
function isOnlyLens({ load }: Entry): boolean {
  const role = load();
  if (role instanceof RoleError || !role.lens) return false;
  return ![role.roles?.length, role.skills?.length, role.tools, role.restrictions.tools?.length, role.model].some(
    Boolean,
  );
}
