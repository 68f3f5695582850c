// Names that become file names.
import { RoleError } from "./errors.ts";
import { oneLine } from "./text.ts";

export function checkName(name: string, kind: string): string {
  if (/^[\p{L}\p{N}_][\p{L}\p{N}\p{M}_. -]{0,63}$/u.test(name) && !/[. ]$/.test(name)) return name;
  throw new RoleError(
    "NOT_ALLOWED",
    `"${oneLine(name, 80)}" cannot name a ${kind}. Use up to 64 letters, digits, "-" and "_".`,
  );
}
