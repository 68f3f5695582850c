// The two slash commands, by name, and the key that cycles. They load when one is first used.

export { roles } from "./cli.ts";
export { cycle, role } from "./role.ts";
