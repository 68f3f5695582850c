// Changes one of Pi's settings files, under the lock that every running Pi takes for it.
import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { SettingsManager } from "@mariozechner/pi-coding-agent";
import type { Workspace } from "../catalog/project.ts";
import { saveFile } from "../catalog/save.ts";
import { RoleError } from "../util/errors.ts";
import { parseJson, readText } from "../util/text.ts";

const LOCK_WAIT_MS = 3000;

/** Pi has no public way to save a key that it does not know. */
interface Storage {
  withLock(scope: "global", change: (current: string | undefined) => string | undefined): void;
}

/** `change` is given the file as it is under the lock, and only if it is whole. Gives the version that was kept. */
export async function changeSettings(
  workspace: Workspace,
  path: string,
  change: (text: string, data: Record<string, unknown>) => string,
): Promise<string | undefined> {
  const storage: Storage = Reflect.get(SettingsManager.create(workspace.cwd, dirname(path)), "storage");
  let kept: string | undefined;
  const save = (current: string | undefined) => {
    // Pi locks a file that does not exist yet only to write it itself.
    if (current === undefined) return `${JSON.stringify(JSON.parse(change("{}", {})), null, 2)}\n`;
    if (!current.trim())
      throw new RoleError("INVALID_ROLE", "is empty, and may be being saved. Try again, or write {} in it.", { path });
    const text = change(current, parseJson(readText(path), path));
    if (text === current) return undefined;
    // An atomic save would replace a file that the user has made read-only.
    accessSync(path, constants.W_OK);
    kept = saveFile(workspace, path, text);
    return undefined;
  };
  for (const deadline = Date.now() + LOCK_WAIT_MS; ; await setTimeout(50)) {
    try {
      storage.withLock("global", save);
      return kept;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      if (Date.now() > deadline) throw new Error(`another Pi is saving ${path}, so it is left as it is. Try again.`);
    }
  }
}
