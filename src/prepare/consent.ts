// What the user agreed to when they chose a role, and how a later reading of its files compares with that.
import { isOffered } from "../catalog/entry.ts";
import { workingTools } from "../policy/access.ts";
import { type AllowedAccess, withoutToolsOff } from "../policy/ceiling.ts";
import { compare } from "../policy/compare.ts";
import { narrowed, type ToolRules } from "../policy/policy.ts";
import type { MergedFields } from "../role/fields.ts";
import { selects } from "../role/selectors.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { cached } from "../util/memo.ts";
import { fieldsOf, type PreparedAgent } from "./agent.ts";
import { heldBy, hold } from "./merge.ts";
import { type Context, policyIn } from "./prepare.ts";
import { resolve } from "./resolve.ts";

type Access = Omit<AllowedAccess<MergedFields>, "roles">;

/** A value as text, less where it was written. */
const meaning = (value: unknown): string | undefined =>
  JSON.stringify(value, (key, inner) => (["path", "line", "from"].includes(key) ? undefined : inner));

/** `agent`, with what its `allowedRoles` give today written down. Roles that get the same share one record. */
export function withAllowedAccess(agent: PreparedAgent, context: Pick<Context, "catalog" | "tools">): PreparedAgent {
  const { allowedRoles } = agent;
  if (!allowedRoles || agent.allowedAccess) return agent;
  const records = new Map<string | undefined, AllowedAccess<MergedFields>>();
  for (const entry of context.catalog.entries()) {
    if (!isOffered(entry) || !selects(allowedRoles, entry.name, entry.stem)) continue;
    const resolved = attempt(() => resolve(entry, context.catalog, context.tools));
    if (resolved instanceof RoleError || resolved.parts.some((part) => part.entry.trust !== "trusted")) continue;
    const fields = Object.fromEntries(heldBy("consent").map((field) => [field, resolved.fields[field]]));
    const access = { limits: [resolved.fields.tools ?? []], fields };
    cached(records, meaning(access), () => ({ roles: [], ...access })).roles.push(entry.name);
  }
  return { ...agent, allowedAccess: [...records.values()] };
}

/** What another extension has switched off for now must not become part of a record. */
const asCeiling = (limits: ToolRules[], { tools }: Context, role: string): ToolRules[] =>
  withoutToolsOff(
    limits,
    tools.map((tool) => ({ ...tool, disabledElsewhere: false })),
    role,
  );

function gainsOver(before: Access, after: Access, context: Context): string[] {
  const held = hold("consent", after.fields, before.fields);
  const loosened = heldBy("consent").filter((field) => meaning(held[field]) !== meaning(after.fields[field]));
  const [was, is] = [policyIn(context, asCeiling(before.limits, context, "")), policyIn(context, after.limits)];
  const tools = meaning(before.limits) === meaning(after.limits) ? [] : compare(was, is, { lateTools: true });
  return [...tools, ...loosened.map((field) => `a looser \`${field}\``)];
}

/** `fresh`, held to the preparation that the user agreed to, and what it would gain without that. */
export function holdToAgreed(
  fresh: PreparedAgent,
  agreed: PreparedAgent,
  context: Context,
): { agent: PreparedAgent; gains: string[] } {
  const before = { limits: agreed.limits, fields: fieldsOf(agreed) };
  const after = { limits: fresh.limits, fields: fieldsOf(fresh) };
  const limits =
    meaning(fresh.limits) === meaning(agreed.limits)
      ? fresh.limits
      : narrowed(fresh.limits, asCeiling(agreed.limits, context, agreed.role));
  const { extensions = [], ...held } = hold("consent", after.fields, before.fields);
  const carried = heldBy("consent").flatMap((field) => (field === "extensions" ? [] : [[field, held[field]]]));
  const others = allowedGains(fresh, agreed, context);
  const { allowedRoles, allowedAccess } = others.length ? agreed : fresh;
  return {
    agent: {
      ...fresh,
      ...Object.fromEntries(carried),
      extensionSelectors: extensions,
      limits,
      tools: workingTools(limits, context.tools),
      allowedRoles,
      allowedAccess,
    },
    gains: [...gainsOver(before, after, context), ...others],
  };
}

function allowedGains(fresh: PreparedAgent, agreed: PreparedAgent, context: Context): string[] {
  // Another package's agents are reached by name alone.
  const reaches = ({ allowedRoles }: PreparedAgent, name: string) =>
    Boolean(allowedRoles && selects(allowedRoles, name));
  const names = ["*", ...(fresh.allowedRoles ?? []).flatMap(({ allow, text }) => (allow ? text : []))];
  const newNames = names.filter((name) => reaches(fresh, name) && !reaches(agreed, name));
  if (newNames.includes("*")) return ["every role's tools"];

  const earlier = new Map(agreed.allowedAccess?.flatMap((access) => access.roles.map((role) => [role, access])));
  const gains = (fresh.allowedAccess ?? []).flatMap((access) =>
    access.roles.flatMap((role) => {
      const before = earlier.get(role);
      return before ? gainsOver(before, access, context).map((gain) => `${gain} to ${role}`) : `the tools of ${role}`;
    }),
  );
  return [...new Set([...gains, ...newNames.map((name) => `the tools of ${name}`)])];
}
