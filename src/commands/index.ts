// The two slash commands, by name. They load when one is first used.

export { roles } from "./cli.ts";
export { role } from "./role.ts";
