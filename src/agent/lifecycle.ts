// Which role a conversation starts or resumes in, and holding every request while that role cannot be prepared.
import { join } from "node:path";
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { loadSettings, readSettingsFile } from "../catalog/settings.ts";
import { tell } from "../host/host.ts";
import { isForeignChild } from "../host/nesting.ts";
import { attempt, explain, messageOf, RoleError } from "../role/errors.ts";
import { lazily } from "../role/lazy.ts";
import { oneLine } from "../role/text.ts";
import type { Standing } from "./conversation.ts";
import type { MainAgent } from "./main.ts";
import { readStanding, writeWanted } from "./records.ts";
import type { Wider } from "./resume.ts";

const WAY_OUT = "Prompts are held until you pick a role with /role, or go without one with /role off.";

export function followConversation(main: MainAgent): void {
  const { conversation } = main;
  const { pi, host } = conversation;
  /** The name that `--role` gave, while it has not been entered. */
  let flagged: string | undefined;
  let startError: RoleError | undefined;
  /** What is left to do before the next prompt, unless the user has chosen a role by then. */
  let pending: { standing: Standing; run(ctx: ExtensionContext): Promise<void> } | undefined;

  const start = async (ctx: ExtensionContext): Promise<void> => {
    try {
      const recorded = flagged === undefined ? readStanding(ctx) : undefined;
      const name = flagged ?? (recorded ? recorded.wanted : defaultRole(main, ctx));
      let wider: Wider | undefined;
      if (name !== undefined) await main.choose(ctx, name, { skills: host.skillNames() });
      else if (recorded) wider = await (await lazily(() => import("./resume.ts"))).resume(main, ctx, recorded);
      else await main.enter(ctx, {});
      flagged = undefined;
      main.warn(ctx, { files: true });
      // By the first prompt other extensions have added their skills, and every kind of client can answer a question.
      pending = {
        standing: conversation.standing,
        async run(later) {
          if (wider && later.hasUI && (await later.ui.confirm("The role's files have changed", wider.question)))
            await main.commit(later, wider.standing);
          main.warn(later, { names: true });
        },
      };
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
    const job = pending;
    pending = undefined;
    if (job?.standing === conversation.standing) await job.run(ctx);
    return undefined;
  });
  // A run that an extension's message wakes does not pass through `input`.
  pi.on("context", (_event, ctx) => void (conversation.held && ctx.abort()));
}

function defaultRole({ conversation: { pi, host } }: MainAgent, ctx: ExtensionContext): string | undefined {
  const workspace = host.workspace(ctx);
  const name = loadSettings(workspace).defaultRole;
  const ignored =
    workspace.trust === "untrusted" && attempt(() => readSettingsFile(join(workspace.root, ".pi", "settings.json")));
  const suppressed =
    ignored && !(ignored instanceof RoleError) && typeof ignored.defaultRole === "string" && ignored.defaultRole;
  if ((!name && !suppressed) || isForeignChild(pi, ctx)) return undefined;
  if (suppressed) {
    const notice = `this project's defaultRole "${oneLine(suppressed)}" is ignored because the project is not trusted. Use /trust or --approve.`;
    tell(ctx, notice, "warning");
    if (ctx.hasUI && !host.hasTerminal(ctx)) process.stderr.write(`pi-roles: ${notice}\n`);
  }
  return name;
}
