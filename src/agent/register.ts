// `/role` and the model's three tools. The tools' declarations are in every request, so each word in them is paid
// for again and again. What they do is loaded on first use.

import { Type } from "@sinclair/typebox";
import { completeRoleCommand, roleCommand } from "./command.ts";
import type { Conversation } from "./conversation.ts";
import { listRoles, loadSkill } from "./lookup.ts";
import type { MainAgent } from "./main.ts";
import { compactly, withCode } from "./results.ts";
import { switchRole } from "./switch.ts";

export function registerSwitching(main: MainAgent): void {
  const { conversation } = main;
  conversation.pi.registerCommand("role", {
    description: "Choose a role, or off",
    getArgumentCompletions: (prefix) => completeRoleCommand(conversation, prefix),
    handler: (argument, ctx) => roleCommand(main, ctx, argument.trim()),
  });
  conversation.pi.registerTool({
    name: "switch_role",
    description: "Change your role",
    parameters: Type.Object({ role: Type.String() }),
    // The calls after it in the same message must be judged by the new role.
    executionMode: "sequential",
    ...compactly("switch role", "role"),
    execute: (_id, { role }, _signal, _onUpdate, ctx) => withCode(switchRole(main, ctx, role)),
  });
}

export function registerLookups(conversation: Conversation): void {
  conversation.pi.registerTool({
    name: "load_skill",
    description: "Load a skill by name, or search unlisted skills by task",
    parameters: Type.Object({ skill: Type.String() }),
    ...compactly("skill", "skill"),
    execute: (_id, { skill }) => withCode(loadSkill(skill, conversation.root.host.skills(), conversation.skillIndex)),
  });
  conversation.pi.registerTool({
    name: "list_roles",
    description: "List roles",
    parameters: Type.Object({ query: Type.Optional(Type.String()) }),
    ...compactly("roles", "query"),
    execute: (_id, { query }, _signal, _onUpdate, ctx) => withCode(listRoles(conversation, ctx, query)),
  });
}
