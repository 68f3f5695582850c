// Which role a conversation starts or resumes in, and holding every request while that role cannot be prepared.

import { join } from "node:path";
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { HOW_TO_TRUST } from "../catalog/project.ts";
import { loadSettings, readSettingsFile } from "../catalog/settings.ts";
import { tell } from "../host/host.ts";
import { isForeignChild } from "../host/nesting.ts";
import { attempt, explain, messageOf, RoleError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { Standing } from "./conversation.ts";
import type { MainAgent } from "./main.ts";
import { readStanding, writeWanted } from "./records.ts";
import type { Wider } from "./resume.ts";
import { resume } from "./resume.ts";

const WAY_OUT = "Prompts are held until you pick a role with /role, or go without one with /role off.";

export function followConversation(main: MainAgent): void {
  const { conversation } = main;
  const { pi, host } = conversation;
  /** The name that `--role` gave, while it has not been entered. */
  let flagged: string | undefined;
  let startError: RoleError | undefined;
  /** How the conversation began, until its first prompt has been dealt with. */
  let started: { standing: Standing; wider?: Wider } | undefined;

  const start = async (ctx: ExtensionContext): Promise<void> => {
    try {
      const recorded = flagged === undefined ? readStanding(ctx) : undefined;
      const name = flagged ?? (recorded ? recorded.wanted : defaultRole(main, ctx));
      let wider: Wider | undefined;
      if (name !== undefined) await main.choose(ctx, name, { skills: host.skillNames() });
      else if (recorded) wider = await resume(main, ctx, recorded);
      else await main.enter(ctx, {});
      flagged = undefined;
      await main.warn(ctx, { names: false });
      started = { standing: conversation.standing, wider };
    } catch (error) {
      startError = error instanceof RoleError ? error : new RoleError("INVALID_ROLE", messageOf(error));
      conversation.held = startError;
      if (ctx.hasUI) ctx.ui.setStatus("role", "role: not ready");
    }
  };
  const arrive = async (ctx: ExtensionContext): Promise<void> => {
    main.adopt(ctx);
    await start(ctx);
    if (conversation.held && ctx.hasUI) tell(ctx, `${explain(conversation.held)}\n${WAY_OUT}`, "error");
  };

  pi.registerFlag("role", { type: "string", description: "Run as this role (or off)" });
  pi.on("session_start", ({ reason }, ctx) => {
    const flag = reason === "startup" || reason === "new" ? pi.getFlag("role") : undefined;
    flagged = flag === undefined ? undefined : String(flag);
    return arrive(ctx);
  });
  pi.on("session_tree", (_event, ctx) => {
    if (!conversation.held) flagged = undefined;
    return arrive(ctx);
  });
  // The flag does not apply after `/reload`, which is how users retry once they have mended the file.
  pi.on("session_shutdown", ({ reason }, ctx) => {
    if (reason === "reload" && conversation.held && flagged !== undefined) writeWanted(pi, ctx, flagged);
  });

  pi.on("input", async ({ text }, ctx) => {
    // The file may have been mended, or a required skill or model may have arrived.
    if (conversation.held && conversation.held === startError) await start(ctx);
    if (conversation.held) {
      tell(ctx, `${explain(conversation.held)}${ctx.hasUI ? `\n${WAY_OUT}` : ""}`, "error");
      if (ctx.hasUI) ctx.ui.setEditorText(text);
      else process.exitCode = 2;
      return { action: "handled" };
    }
    // Not every kind of client can answer a question while Pi is starting.
    const wider = started?.standing === conversation.standing ? started.wider : undefined;
    if (started) started.wider = undefined;
    if (wider && ctx.hasUI && (await ctx.ui.confirm("The role's files have changed", wider.question)))
      await main.commit(ctx, wider.standing);
    return undefined;
  });
  // By now other extensions have added their skills and tools, and the first request is not kept waiting.
  pi.on("message_end", async ({ message }, ctx) => {
    if (!started || message.role !== "assistant") return;
    const isUnchanged = started.standing === conversation.standing;
    started = undefined;
    if (isUnchanged) await main.warn(ctx, { files: false });
  });
  // A run that an extension's message wakes does not pass through `input`.
  pi.on("context", (_event, ctx) => void (conversation.held && ctx.abort()));
}

function defaultRole({ conversation: { pi, host } }: MainAgent, ctx: ExtensionContext): string | undefined {
  const workspace = host.workspace(ctx);
  const name = loadSettings(workspace).defaultRole;
  const ignored =
    workspace.trust !== "trusted" && attempt(() => readSettingsFile(join(workspace.root, ".pi", "settings.json")));
  const suppressed =
    ignored &&
    !(ignored instanceof RoleError) &&
    typeof ignored.defaultRole === "string" &&
    ignored.defaultRole !== name &&
    ignored.defaultRole;
  if ((!name && !suppressed) || isForeignChild(pi, ctx)) return undefined;
  if (suppressed) {
    const notice = `this project's defaultRole "${oneLine(suppressed)}" is ignored because the project is not trusted. ${HOW_TO_TRUST}`;
    tell(ctx, notice, "warning");
    if (ctx.hasUI && !host.hasTerminal(ctx)) process.stderr.write(`pi-roles: ${notice}\n`);
  }
  return name;
}
