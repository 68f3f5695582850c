// The model's three tools. Their declarations are in every request, so each word in them is paid for again and again.

import { Type } from "@sinclair/typebox";
import { toolNames, workingTools } from "../prepare/prepare.ts";
import { explain } from "../role/errors.ts";
import { lazily } from "../role/lazy.ts";
import { someOf } from "../role/text.ts";
import type { Conversation } from "./conversation.ts";
import { answer, compactly } from "./labels.ts";
import type { MainAgent } from "./main.ts";

/** Pi shows the model an error's message only, so the code goes into it. */
export async function withCode<T>(job: () => Promise<T>): Promise<T> {
  try {
    return await job();
  } catch (cause) {
    throw new Error(explain(cause), { cause });
  }
}

export function registerLookupTools(conversation: Conversation): void {
  conversation.pi.registerTool({
    name: "load_skill",
    description: "Load a skill by name, or search unlisted skills by task",
    parameters: Type.Object({ skill: Type.String() }),
    ...compactly("skill", "skill"),
    execute: (_id, { skill }) =>
      withCode(async () =>
        (await lazily(() => import("./lookup.ts"))).loadSkill(skill, conversation.root.host.skills()),
      ),
  });
  conversation.pi.registerTool({
    name: "list_roles",
    description: "List roles",
    parameters: Type.Object({ query: Type.Optional(Type.String()) }),
    ...compactly("roles", "query"),
    execute: (_id, { query }, _signal, _onUpdate, ctx) =>
      withCode(async () =>
        (await lazily(() => import("./lookup.ts"))).listRoles(
          query,
          conversation.loadCatalog(ctx),
          conversation.standing.active?.role,
        ),
      ),
  });
}

export function registerSwitchTool(main: MainAgent): void {
  const { conversation } = main;
  conversation.pi.registerTool({
    name: "switch_role",
    description: "Change your role",
    parameters: Type.Object({ role: Type.String() }),
    // The calls after it in the same message must be judged by the new role.
    executionMode: "sequential",
    ...compactly("switch role", "role"),
    execute: (_id, { role }, _signal, _onUpdate, ctx) =>
      withCode(async () => {
        const before = new Set(conversation.pi.getActiveTools());
        const model = ctx.model;
        await main.switchTo(ctx, role);
        main.warn(ctx);
        const summary = describeStanding(conversation);
        const late = [
          ...conversation.pi.getActiveTools().filter((name) => !before.has(name)),
          ...(ctx.model === model ? [] : ["the model"]),
        ];
        const note =
          late.length && !conversation.host.switchesMidRun
            ? ` These come with the user's next prompt: ${late.join(", ")}.`
            : "";
        return answer(summary + note, summary + note);
      }),
  });
}

/** The role in force, with the tools and skills of the next request. */
export function describeStanding(conversation: Conversation): string {
  const { active } = conversation.standing;
  const tools = toolNames({ tools: workingTools(conversation.limits ?? [], conversation.toolbox.inventory()) });
  const skills = active
    ? someOf(
        conversation.listedSkills().map(({ name }) => name),
        12,
      )
    : "all";
  return `${active ? `Role: ${active.role}` : "No role"}. Tools: ${someOf(tools, 40)}. Skills: ${skills}.`;
}
