// The roles that the user has chosen lately, in any conversation. The file is a stored format.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { sync as writeFileAtomic } from "write-file-atomic";
import { attempt, RoleError } from "../util/errors.ts";
import { parseJson, readText } from "../util/text.ts";

const MOST = 5;

const pathIn = (agentDir: string): string => join(agentDir, "pi-roles", "recent.json");

/** The latest first. */
export function recentRoles(agentDir: string): string[] {
  const path = pathIn(agentDir);
  const record = existsSync(path) ? attempt(() => parseJson(readText(path), path)) : {};
  return record instanceof RoleError || record.version !== 1 || !Array.isArray(record.roles)
    ? []
    : record.roles.map(String);
}

/** A full disk or a read-only home costs the order of the picker, not the switch. */
export function noteChosen(agentDir: string, role: string): void {
  const earlier = recentRoles(agentDir);
  if (earlier[0] === role) return;
  try {
    mkdirSync(dirname(pathIn(agentDir)), { recursive: true, mode: 0o700 });
    const roles = [...new Set([role, ...earlier])].slice(0, MOST);
    writeFileAtomic(pathIn(agentDir), JSON.stringify({ version: 1, roles }), { mode: 0o600, fsync: false });
  } catch {}
}
