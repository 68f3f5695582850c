// Our keys in Pi's settings.json, the project's over the user's.
import { join } from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { isRestriction } from "../role/dialects/index.ts";
import { mapOf, Scalar, Text, Texts, validate } from "../role/schema.ts";
import { itemsOf } from "../role/selectors.ts";
import { didYouMean, nearest, RoleError } from "../util/errors.ts";
import { resolveFrom } from "../util/paths.ts";
import { isRecord } from "../util/text.ts";
import { type Project, readableProjects, type Workspace } from "./project.ts";
import { readSharedFile } from "./shared-file.ts";

const FLAG = { schema: Type.Boolean(), mustBe: "true or false" };
const KEYS = {
  shipped: FLAG,
  paths: { schema: Texts, mustBe: "a list of folders" },
  models: { schema: mapOf(Texts), mustBe: "a map from alias to model" },
  overrides: { schema: mapOf(mapOf(Type.Unknown())), mustBe: "a map from role to fields" },
  parameters: { schema: mapOf(mapOf(Scalar)), mustBe: "a map from role to parameter values" },
  hints: { schema: Type.Union([FLAG.schema, Type.Enum(["on", "off"])]), mustBe: "true or false" },
  routing: { schema: Type.Enum(["on", "shadow", "off"]), mustBe: "on, shadow or off" },
  capture: FLAG,
  skillNames: FLAG,
  cycle: { schema: Texts, mustBe: "a list of roles" },
  maxRuns: { schema: Type.Integer({ minimum: 1 }), mustBe: "a whole number, 1 or more" },
};
type Written = { [Key in keyof typeof KEYS]?: Static<(typeof KEYS)[Key]["schema"]> };

/** A value, with the settings file that it came from. */
export interface Sourced<T> {
  value: T;
  path: string;
  /** Absent for the user's own. */
  project?: Project;
}

export interface Settings {
  defaultRole?: string;
  defaultRolePath?: string;
  shipped: boolean;
  paths: Sourced<string>[];
  models: Map<string, string[]>;
  /** Lowest first. */
  overrides: Sourced<{ name: string; fields: Record<string, unknown> }>[];
  parameters: Map<string, Record<string, string | number | boolean>>;
  hints: boolean;
  routing: "on" | "shadow" | "off";
  capture: boolean;
  skillNames: boolean;
  cycle?: string[];
  maxRuns: number;
}

export const settingsPath = (folder: string): string => join(folder, "settings.json");

/** A file that is whole and not valid stops us only if it may hold something of ours. */
export const readSettingsFile = (folder: string): Record<string, unknown> =>
  readSharedFile(settingsPath(folder), /defaultRole|defaultProjectTrust|roles["']?\s*:/);

export function loadSettings(workspace: Workspace): Settings {
  const settings: Settings = {
    shipped: true,
    paths: [],
    models: new Map(),
    overrides: [],
    parameters: new Map(),
    hints: true,
    routing: "on",
    capture: false,
    skillNames: true,
    maxRuns: 100,
  };
  const layers: { folder: string; project?: Project; given?: Record<string, unknown> }[] = [
    { folder: workspace.agentDir },
    { folder: workspace.agentDir, given: workspace.appSettings ?? {} },
    ...readableProjects(workspace).map((project) => ({ folder: join(project.root, ".pi"), project })),
  ];
  for (const { folder, project, given } of layers) {
    const path = settingsPath(folder);
    const { defaultRole, roles: written, ...others } = given ?? readSettingsFile(folder);
    const misplaced = misplacedIn(others) ?? misplacedIn(isRecord(written) ? written : {}, Object.keys(KEYS));
    if (misplaced) {
      throw new RoleError(
        "INVALID_ROLE",
        `\`${misplaced}\` is not read there. Write {"defaultRole": …, "roles": {"overrides": {…}}}.`,
        { path },
      );
    }
    if (defaultRole != null) validate("defaultRole", { schema: Text, mustBe: "a role's name" }, defaultRole, { path });
    // A project that is not trusted may offer a default role, but not displace the user's.
    if (defaultRole !== undefined && !(project?.trust === "limited" && settings.defaultRole)) {
      settings.defaultRole = String(defaultRole ?? "").trim() || undefined;
      settings.defaultRolePath = path;
    }

    const roles = checked(written ?? {}, path);
    settings.shipped = roles.shipped ?? settings.shipped;
    settings.routing = roles.routing ?? settings.routing;
    if (roles.hints !== undefined) settings.hints = ["true", "on"].includes(String(roles.hints));
    settings.skillNames = roles.skillNames ?? settings.skillNames;
    // The key is the user's own choice of a role, which a project that is not trusted must not make for them.
    if (roles.cycle && project?.trust !== "limited") settings.cycle = itemsOf(roles.cycle);
    const maxRuns = roles.maxRuns ?? settings.maxRuns;
    settings.maxRuns = project?.trust === "limited" ? Math.min(maxRuns, settings.maxRuns) : maxRuns;
    if (!project) settings.capture = roles.capture ?? settings.capture;
    for (const written of [roles.paths ?? []].flat()) {
      settings.paths.push({ value: resolveFrom(folder, written.trim()), path, project });
    }
    for (const [alias, model] of Object.entries(roles.models ?? {}))
      settings.models.set(alias.toLowerCase(), [model].flat());
    for (const [name, fields] of Object.entries(roles.overrides ?? {})) {
      if (/[*?]|\.md$/i.test(name))
        throw new RoleError("INVALID_ROLE", `\`roles.overrides\` takes one role's name, not "${name}".`, { path });
      settings.overrides.push({ value: { name, fields }, path, project });
    }
    for (const [name, values] of Object.entries(roles.parameters ?? {})) {
      settings.parameters.set(name.toLowerCase(), { ...settings.parameters.get(name.toLowerCase()), ...values });
    }
  }
  return settings;
}

/** A key of ours at the wrong level or in another spelling. Passed over, it would lose the limit that it holds. */
function misplacedIn(settings: Record<string, unknown>, rightHere?: string[]): string | undefined {
  const limits = (value: unknown) => isRecord(value) && Object.keys(value).some(isRestriction);
  const holdsOverrides = (value: unknown) => isRecord(value) && Object.values(value).some(limits);
  return Object.entries(settings).find(([key, value]) => {
    if (/^(roles\.|overrides\.|default.?role$)/i.test(key)) return true;
    if (rightHere) return !rightHere.includes(key) && limits(value);
    return /^overrides?$/i.test(key)
      ? holdsOverrides(value)
      : /^roles?$/i.test(key) && isRecord(value) && "overrides" in value;
  })?.[0];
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
