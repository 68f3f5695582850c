// The two slash commands, by name, and the key that cycles.
import { roles } from "./cli.ts";
import { role } from "./role.ts";

export { cycle } from "./role.ts";
export const commands = { role, roles };
