// The user's `defaultRole`, as `init` reads, checks and sets it.
import type { Catalog } from "../catalog/catalog.ts";
import { isOffered } from "../catalog/entry.ts";
import { entryNamed, isOff } from "../catalog/lookup.ts";
import type { Workspace } from "../catalog/project.ts";
import { readSettingsFile, settingsPath } from "../catalog/settings.ts";
import { changeSettings } from "../host/settings-file.ts";
import { type Context, prepareAgent } from "../prepare/prepare.ts";
import { UsageError } from "../util/errors.ts";
import { withJsonValue } from "../util/json-edit.ts";

const defaultIn = ({ defaultRole }: Record<string, unknown>): string | undefined =>
  String(defaultRole ?? "").trim() || undefined;

/** The one in the user's own settings, whatever this project's say. */
export const currentDefault = ({ agentDir }: Workspace): string | undefined => defaultIn(readSettingsFile(agentDir));

/** Whether a role of this name exists in every project. */
export function isEverywhere(name: string, catalog: Catalog): boolean {
  let entry = catalog.find(name);
  while (entry?.source === "project") entry = entry.replaces;
  return Boolean(entry && isOffered(entry));
}

export const onlyHere = (name: string) =>
  new UsageError(`"${name}" exists only in this project, so it cannot be your default everywhere.`);

/** The role's own spelling of `name`. A default that cannot be prepared would hold every prompt, so it is refused. */
export function checkDefault(name: string, context: Context): string {
  const entry = entryNamed(name, context.catalog);
  prepareAgent({ role: entry.name }, context);
  if (!isEverywhere(name, context.catalog)) throw onlyHere(name);
  return entry.name;
}

/** Sets the default, or takes it away for `off`, unless it is no longer the one that the user has `seen`. */
export async function saveDefault(workspace: Workspace, name: string, seen: string | undefined): Promise<void> {
  const path = settingsPath(workspace.agentDir);
  await changeSettings(workspace, path, (text, data) => {
    if (defaultIn(data) !== seen)
      throw new Error(`the default in ${path} was changed meanwhile, so it is left as it is.`);
    return withJsonValue(text, ["defaultRole"], isOff(name) ? undefined : name);
  });
}
