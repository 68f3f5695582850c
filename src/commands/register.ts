// `/roles` and `propose_role`. Neither loads anything until it is used.

import { Type } from "@sinclair/typebox";
import type { MainAgent } from "../agent/main.ts";
import { compactly, withCode } from "../agent/results.ts";
import { PROPOSE_TOOL } from "../role/tools.ts";
import { completeCommand, runCommand } from "./cli.ts";
import { propose } from "./propose.ts";

export function registerManagement(main: MainAgent): void {
  const { conversation } = main;
  conversation.pi.registerCommand("roles", {
    description: "List, inspect, write and run roles",
    getArgumentCompletions: (prefix) => completeCommand(conversation, prefix),
    handler: (line, ctx) => runCommand(main, ctx, line.trim()),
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
    execute: (_id, proposal, signal, _onUpdate, ctx) => withCode(propose(main, ctx, proposal, signal)),
  });
}
