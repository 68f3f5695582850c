// Our keys in Pi's settings.json, the project's over the user's.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { validate } from "../role/schema.ts";
import { didYouMean, nearest, RoleError } from "../util/errors.ts";
import { resolveFrom } from "../util/paths.ts";
import { isRecord, parseJson, readText } from "../util/text.ts";
import type { Workspace } from "./project.ts";

const Text = Type.String();
const flag = Type.Boolean({ description: "true or false" });
const KEYS = {
  shipped: flag,
  paths: Type.Union([Text, Type.Array(Text)], { description: "a list of folders" }),
  models: Type.Record(Text, Type.Union([Text, Type.Array(Text)]), { description: "a map from alias to model" }),
  overrides: Type.Record(Text, Type.Record(Text, Type.Unknown()), { description: "a map from role to fields" }),
  parameters: Type.Record(Text, Type.Record(Text, Type.Union([Text, Type.Number(), Type.Boolean()])), {
    description: "a map from role to parameter values",
  }),
  hints: Type.Union([flag, Type.Enum(["on", "off"])], { description: "true or false" }),
  routing: Type.Enum(["on", "shadow", "off"], { description: "on, shadow or off" }),
  capture: flag,
};
type Written = { [Key in keyof typeof KEYS]?: Static<(typeof KEYS)[Key]> };

/** A value, with the settings file that it came from. */
export interface Sourced<T> {
  value: T;
  path: string;
  project: boolean;
}

export interface Settings {
  defaultRole?: string;
  defaultRolePath?: string;
  shipped: boolean;
  paths: Sourced<string>[];
  models: Map<string, string[]>;
  /** By lower-case role name, lowest first. */
  overrides: Map<string, Sourced<{ name: string; fields: Record<string, unknown> }>[]>;
  parameters: Map<string, Record<string, string | number | boolean>>;
  hints: boolean;
  routing: "on" | "shadow" | "off";
  capture: boolean;
}

/** A settings file's content. One that cannot be read stops us only if it may hold something of ours. */
export function readSettingsFile(path: string): Record<string, unknown> {
  if (!existsSync(path)) return {};
  try {
    return parseJson(readText(path), path);
  } catch (error) {
    if (/defaultRole|roles["']?\s*:|\0/.test(readFileSync(path, "latin1"))) throw error;
    return {};
  }
}

export function loadSettings({ agentDir, projectSettings, trust }: Workspace): Settings {
  const settings: Settings = {
    shipped: true,
    paths: [],
    models: new Map(),
    overrides: new Map(),
    parameters: new Map(),
    hints: true,
    routing: "on",
    capture: false,
  };
  [join(agentDir, "settings.json"), ...projectSettings].forEach((path, index) => {
    const project = index > 0;
    const { defaultRole, roles: written, ...others } = readSettingsFile(path);
    const misplaced = [...Object.keys(others), ...Object.keys(written ?? {})].find((key) =>
      /^(roles\.|overrides\.|default.?role$)/i.test(key),
    );
    if (misplaced) {
      throw new RoleError(
        "INVALID_ROLE",
        `\`${misplaced}\` is not read there. Write {"defaultRole": …, "roles": {"overrides": {…}}}.`,
        { path },
      );
    }
    if (defaultRole != null)
      validate("defaultRole", Type.String({ description: "a role's name" }), defaultRole, { path });
    // A project that nobody has vouched for may offer a default role, but not displace the user's.
    if (defaultRole !== undefined && !(project && trust === "limited" && settings.defaultRole)) {
      settings.defaultRole = String(defaultRole ?? "").trim() || undefined;
      settings.defaultRolePath = path;
    }

    const roles = checked(written ?? {}, path);
    settings.shipped = roles.shipped ?? settings.shipped;
    settings.routing = roles.routing ?? settings.routing;
    if (roles.hints !== undefined) settings.hints = ["true", "on"].includes(String(roles.hints));
    if (!project) settings.capture = roles.capture ?? false;
    for (const folder of [roles.paths ?? []].flat()) {
      settings.paths.push({ value: resolveFrom(dirname(path), folder.trim()), path, project });
    }
    for (const [alias, model] of Object.entries(roles.models ?? {}))
      settings.models.set(alias.toLowerCase(), [model].flat());
    for (const [name, fields] of Object.entries(roles.overrides ?? {})) {
      const lower = settings.overrides.get(name.toLowerCase()) ?? [];
      settings.overrides.set(name.toLowerCase(), [...lower, { value: { name, fields }, path, project }]);
    }
    for (const [name, values] of Object.entries(roles.parameters ?? {})) {
      settings.parameters.set(name.toLowerCase(), { ...settings.parameters.get(name.toLowerCase()), ...values });
    }
  });
  return settings;
}

function checked(roles: unknown, path: string): Written {
  if (!isRecord(roles)) throw new RoleError("INVALID_ROLE", "`roles` must be an object.", { path });
  for (const [key, value] of Object.entries(roles)) {
    if (Object.hasOwn(KEYS, key)) {
      validate(`roles.${key}`, KEYS[key as keyof typeof KEYS], value, { path });
      continue;
    }
    const meant = nearest(key, Object.keys(KEYS), 2);
    if (meant.length)
      throw new RoleError("INVALID_ROLE", `unknown setting \`roles.${key}\`.${didYouMean(meant)}`, { path });
  }
  return roles as Written;
}
