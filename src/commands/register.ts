// `/roles` and `propose_role`. Neither loads anything until it is used.
import { Type } from "@sinclair/typebox";
import { completeRole } from "../agent/command.ts";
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
        return [...COMMANDS]
          .filter(([other]) => other.startsWith(name))
          .map(([value, { does }]) => ({ value, label: value, description: does }));
      }
      const takesRole = more === undefined && COMMANDS.get(name)?.takes.includes("ROLE");
      return takesRole
        ? completeRole(conversation, typed).map((item) => ({
            ...item,
            value: `${name} ${item.value.includes(" ") ? `"${item.value}"` : item.value}`,
          }))
        : null;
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
