// What must be supplied before a role can run: parameter values, skills and environment variables.
import type { Settings } from "../catalog/settings.ts";
import { didYouMean, nearest, type Place, RoleError } from "../util/errors.ts";
import type { Part } from "./compose.ts";

export type Parameters = Record<string, string | number | boolean>;

/** The value of each declared parameter. Throws one error that names everything missing. */
export function meetRequirements(
  parts: readonly Part[],
  given: Parameters,
  settings: Settings,
  skills: readonly { name: string }[],
): Map<string, string> {
  const role = parts.at(-1)?.name;
  const values = new Map<string, string>();
  const declarers = new Map<string, Part>();
  for (const part of parts) {
    for (const [key, declared] of Object.entries(part.parameters ?? {})) {
      declarers.set(key, part);
      if (declared.default !== undefined) values.set(key, declared.default);
    }
  }
  const unknown = Object.keys(given).find((key) => !declarers.has(key));
  if (unknown) {
    throw new RoleError(
      "INVALID_ROLE",
      `"${role}" has no parameter "${unknown}".${didYouMean(nearest(unknown, declarers.keys()))}`,
    );
  }
  const configured = parts
    .flatMap((part) => [part.entry.stem, part.name])
    .map((name) => settings.parameters.get(name.toLowerCase()));
  for (const [key, value] of [...configured, given].flatMap((source) => Object.entries(source ?? {}))) {
    if (declarers.has(key)) values.set(key, String(value));
  }

  const missing: { what: string; place?: Place }[] = [];
  for (const [key, { parameters, places }] of declarers) {
    if (values.has(key)) continue;
    const about = parameters?.[key]?.description;
    const what = `the parameter "${key}"${about ? ` (${about})` : ""}: set roles.parameters.${role}.${key} in settings.json, or pass --set ${key}=… to \`run\``;
    missing.push({ what, place: places.parameters });
  }
  for (const { requires, places } of parts) {
    for (const name of requires?.skills ?? []) {
      if (skills.some((skill) => skill.name.toLowerCase() === name.toLowerCase())) continue;
      missing.push({ what: `the skill "${name}": install it`, place: places.requires });
    }
    for (const name of requires?.env ?? []) {
      // Somebody who writes `TOKEN=abc` here must not see the value echoed.
      const [variable] = name.split("=");
      if (!process.env[name])
        missing.push({ what: `the variable ${variable}: set it in Pi's environment`, place: places.requires });
    }
  }
  if (missing.length) {
    throw new RoleError(
      "ROLE_CONFIG_REQUIRED",
      `"${role}" needs ${missing.map(({ what }) => what).join("; and ")}.`,
      missing[0]?.place,
    );
  }
  return values;
}
