// A preparation that was stored earlier: whether it is whole, and how a fresh one compares with it.
import { Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { selects } from "../role/selectors.ts";
import { beyond, ceilingOf, type Limit, narrowed, permits } from "./limits.ts";
import { type Context, type PreparedAgent, workingTools } from "./prepare.ts";

const Text = Type.String();
const Texts = Type.Array(Text);
const Selectors = Type.Array(Type.Object({ allow: Type.Boolean(), patterns: Texts, from: Text }));
const Preparation = Type.Object({
  role: Text,
  names: Texts,
  parts: Texts,
  instructions: Text,
  skills: Type.Array(Type.Object({ name: Text })),
  skillSelectors: Selectors,
  tools: Type.Array(Type.Object({ name: Text })),
  limits: Type.Array(Selectors, { minItems: 1 }),
  cut: Texts,
  extensionSelectors: Selectors,
  reflexes: Type.Array(Type.Object({ say: Text })),
  warnings: Type.Array(Type.Object({ message: Text })),
});

export const isPreparation = (value: unknown): value is PreparedAgent => Value.Check(Preparation, value);

const meaning = (limits: readonly Limit[]): string => JSON.stringify(limits, ["allow", "patterns", "scope"]);

/** `fresh`, held to the tools and `allowedRoles` of the stored preparation, and what it would gain without that. */
export function holdToStored(
  fresh: PreparedAgent,
  stored: PreparedAgent,
  { tools, catalog }: Context,
): { agent: PreparedAgent; gains: string[] } {
  const reaches = ({ allowedRoles }: PreparedAgent, name: string) =>
    Boolean(allowedRoles && selects(allowedRoles, name));
  const newRoles = fresh.allowedRoles
    ? ["*", ...catalog.entries().map(({ name }) => name)].filter(
        (name) => reaches(fresh, name) && !reaches(stored, name),
      )
    : [];
  const agent = { ...fresh, allowedRoles: newRoles.length ? stored.allowedRoles : fresh.allowedRoles };
  const gains = newRoles.includes("*") ? ["every role's tools"] : newRoles.map((name) => `the tools of ${name}`);
  if (meaning(fresh.limits) === meaning(stored.limits)) return { agent, gains };

  // A pattern, read as a name, stands for the tools that have not been registered yet.
  const patterns = ["*", ...[...fresh.limits, ...stored.limits].flat().flatMap((selector) => selector.patterns)];
  const awaited = patterns.filter(
    (name) => !tools.some((tool) => tool.name.toLowerCase() === name) && permits(fresh.limits, name, () => tools),
  );
  // What another extension has switched off for now must not become part of the record.
  const ceiling = ceilingOf(
    stored,
    tools.map((tool) => ({ ...tool, withdrawn: false })),
  ).limits;
  const limits = narrowed(fresh.limits, ceiling);
  return {
    agent: { ...agent, limits, tools: workingTools(limits, tools) },
    gains: [
      ...beyond(fresh.limits, [...fresh.tools.map(({ name }) => name), ...new Set(awaited)], ceiling, tools),
      ...gains,
    ],
  };
}
