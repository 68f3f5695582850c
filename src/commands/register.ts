// `/roles` and `propose_role`. Neither loads anything until it is used.
import { Type } from "@sinclair/typebox";
import { completeRole, unlessComplete } from "../agent/command.ts";
import { compactly } from "../agent/labels.ts";
import type { MainAgent } from "../agent/main.ts";
import { PROPOSE_TOOL } from "../agent/toolbox.ts";
import { withCode } from "../agent/tools.ts";
import { lazily } from "../role/lazy.ts";

export function registerManagement(main: MainAgent): void {
  const { conversation } = main;
  conversation.pi.registerCommand("roles", {
    description: "List, inspect, write and run roles",
    async getArgumentCompletions(prefix) {
      const { COMMANDS } = await lazily(() => import("./table.ts"));
      const [name = "", typed, more] = prefix.split(" ");
      if (typed === undefined) {
        const commands = [...COMMANDS].map(([value, { does }]) => ({ value, label: value, description: does }));
        return unlessComplete(
          prefix,
          commands.filter(({ value }) => value.startsWith(name)),
        );
      }
      if (more !== undefined || !COMMANDS.get(name)?.takes.includes("ROLE")) return null;
      const quoted = (role: string) => (role.includes(" ") ? `"${role}"` : role);
      return unlessComplete(
        prefix,
        completeRole(conversation, typed).map((item) => ({ ...item, value: `${name} ${quoted(item.value)}` })),
      );
    },
    async handler(line, ctx) {
      conversation.host.learnFrom(ctx);
      await (await lazily(() => import("./cli.ts"))).runCommand(main, ctx, line.trim());
    },
  });

  conversation.pi.registerTool({
    name: PROPOSE_TOOL,
    description:
      "Propose a new or changed role. It is validated, the user sees a diff, and it is written only if they accept",
    parameters: Type.Object({
      name: Type.String(),
      content: Type.String({ description: "The whole Markdown file" }),
      project: Type.Optional(Type.Boolean({ description: "For this project only" })),
    }),
    defaultActive: false,
    executionMode: "sequential",
    ...compactly("propose role", "name"),
    execute: (_id, proposal, signal, _onUpdate, ctx) =>
      withCode(async () => (await lazily(() => import("./propose.ts"))).propose(main, ctx, proposal, signal)),
  });
}
