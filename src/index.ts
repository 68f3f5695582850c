// Every subscription to Pi, in the order in which they run. What each one does is in the file that it calls.
import type { ExtensionAPI, ExtensionContext } from "@mariozechner/pi-coding-agent";
import { Type } from "@sinclair/typebox";
import { PREPARE_EVENT, servePreparation } from "./bridges/events.ts";
import { holdLaunch } from "./bridges/launches.ts";
import { PiSubagents } from "./bridges/pi-subagents.ts";
import { Workflows } from "./bridges/workflows.ts";
import { noteChosen } from "./catalog/recent.ts";
import { commands, cycle } from "./commands/index.ts";
import { answerClaim, CLAIM_EVENT, isClaimed } from "./host/claim.ts";
import { signForeignCalls } from "./host/gemini.ts";
import type { Host } from "./host/host.ts";
import { isForeignChild, SpawnMark } from "./host/nesting.ts";
import { tell } from "./host/output.ts";
import { goLastBeforeRun, hookNextToTool, sessionOf } from "./host/pi-session.ts";
import { runningHost, wantsRole } from "./host/version.ts";
import { Routing } from "./routing/conversation.ts";
import { describeMessage, MESSAGE, type Shown } from "./routing/message.ts";
import { hintMessage } from "./routing/router.ts";
import { ActiveTools } from "./session/active-tools.ts";
import { ConversationRole } from "./session/conversation-role.ts";
import { Guard, type Subagent } from "./session/guard.ts";
import { Startup } from "./session/startup.ts";
import { toolSwitches } from "./session/switches.ts";
import { createShared, type Loaded, type Shared } from "./shared.ts";
import { asSubagent, type ChildRole } from "./subagents/child.ts";
import { forbidToolCalls, needsDeclaredTools } from "./subagents/last-request.ts";
import { takeUpLeftOver } from "./subagents/left-over.ts";
import { Mailbox, RESULT_MESSAGE } from "./subagents/mailbox.ts";
import { type Caller, callerIn } from "./subagents/preparation.ts";
import { endsWell } from "./subagents/report.ts";
import { renderResultMessage } from "./subagents/views.ts";
import { showWidget } from "./subagents/widget.ts";
import { delegateTool } from "./tools/delegate.ts";
import { listRolesTool } from "./tools/list-roles.ts";
import { loadSkillTool } from "./tools/load-skill.ts";
import { proposeRoleTool } from "./tools/propose-role.ts";
import { callableRoles } from "./tools/role-names.ts";
import { switchRoleTool } from "./tools/switch-role.ts";
import { dimly } from "./ui/renderers.ts";
import { attempt, explain, RoleError } from "./util/errors.ts";
import { once } from "./util/memo.ts";

const ROLE_FLAG = { type: "string", description: "Run as this role (or off)" } as const;

export default function piRoles(pi: ExtensionAPI, loaded?: Loaded): void {
  if (isClaimed(pi.events)) return;
  const host = runningHost();
  if (typeof host === "string") onOldPi(pi, host);
  else mainAgent(pi, host, loaded ?? { entry: import.meta.url, jiti: require as unknown as Loaded["jiti"] });
}

function mainAgent(pi: ExtensionAPI, host: Host, loaded: Loaded): void {
  let roleNames = "";
  const shared: Shared = createShared(pi, host, loaded, (childPi, child) =>
    subagent(childPi, shared, child, roleNames),
  );
  const { inventory, library, main, runs } = shared;
  const startup = new Startup(pi, library, main);
  const routing = new Routing(library, main.role, shared.skillIndex);
  const spawnMark = new SpawnMark();
  const caller = (): Caller => {
    if (startup.blocker) throw startup.blocker;
    return callerIn(pi, inventory.ctx(), main.role, library.place());
  };
  const workflows = new Workflows({ library, caller }, loaded.entry);
  workflows.tryToHook();

  // Start-up. An app that embeds Pi may never send `session_start`, so every other way in starts us too.
  let markStarted = () => {};
  const started = new Promise<void>((resolve) => {
    markStarted = resolve;
  });
  let takesFlag = true;
  const flag = () => (takesFlag ? pi.getFlag("role")?.toString() : undefined);
  const start = once(async () => {
    conversation.begin();
    stopListening.push(showWidget(shared));
    await startup.openBranch(flag());
    const roles = attempt(() => callableRoles(library.recent()));
    roleNames = roles instanceof RoleError ? "" : roles;
    if (roleNames) pi.registerTool(delegateTool({ ...shared, mailbox, caller }, roleNames));
    markStarted();
    await takeUpLeftOver(runs.history, mailbox, inventory.ctx());
  });
  pi.on("session_start", async ({ reason }, ctx) => {
    takesFlag = reason === "startup" || reason === "new";
    await start();
    workflows.tryToHook();
    if (reason !== "startup") return;
    if (flag() && ctx.hasUI && main.role.state.chosen) noteChosen(inventory.agentDir, main.role.state.chosen.role);
    routing.noticeQuietLenses(ctx);
    // Inside a workflow's child the hook is our parent's.
    if (workflows.state === "taken" && !isForeignChild(pi, ctx))
      tell(ctx, "another extension already gives workflow agents their `role`, so pi-roles does not.", "warning");
  });
  pi.on("session_before_tree", () => main.role.tools.observe());
  pi.on("session_tree", () => startup.openBranch());

  // No request and no call goes ahead while the role that was asked for cannot be prepared.
  pi.on("input", async ({ text, source }) => {
    await start();
    if (source !== "extension") runs.notePrompt();
    return (await startup.admit(text)) ? undefined : { action: "handled" };
  });
  pi.on("before_agent_start", start);
  pi.on("context", (_event, ctx) => void (startup.blocker && ctx.abort()));
  pi.on("tool_call", () => startup.blocker && { block: true, reason: explain(startup.blocker) });

  const holdsWorkflows = () => workflows.state === "hooked";
  const conversation = everyConversation(pi, shared, { role: main.role, caller, holdsWorkflows });
  const { mailbox } = conversation;

  // A run.
  pi.on("before_agent_start", (event, ctx) => {
    main.role.tools.noteRequest();
    main.recordWithoutRole();
    return "prompt" in event && event.prompt ? routing.route(event.prompt, ctx) : undefined;
  });
  pi.on("before_provider_request", ({ payload }) => void (main.hasHadRole && signForeignCalls(payload)));
  pi.on("message_end", ({ message }) => void (message.role === "assistant" && startup.afterAnswer()));
  pi.on("tool_call", (event) => spawnMark.set(event));
  pi.on("tool_result", ({ toolName, details }) => void (toolName === "load_skill" && routing.noteLoadedSkill(details)));
  pi.on("tool_execution_end", (event) => spawnMark.clear(event));
  pi.on("agent_start", () => main.offerHandoffs(false));
  pi.on("agent_end", ({ messages }) => {
    main.offerHandoffs(endsWell(messages.at(-1)));
    library.saveCache();
    void shared.skillIndex().save();
  });

  // The user's own changes, and the end.
  pi.on("model_select", ({ source }) => (source === "restore" ? main.model.restore() : main.recordWithoutRole()));
  pi.on("thinking_level_select", () => main.recordWithoutRole());
  const stopListening = [
    pi.events.on(CLAIM_EVENT, answerClaim),
    pi.events.on(PREPARE_EVENT, (data) => servePreparation({ library, handles: runs.handles, started, caller }, data)),
  ];
  pi.on("session_shutdown", async ({ reason }) => {
    for (const stop of stopListening) stop();
    if (!startup.hasStarted) return;
    await runs.shutDown(reason === "reload" ? "Pi reloaded its extensions" : "its conversation was closed");
    mailbox.flush();
    runs.history.removeOld();
    if (reason === "reload") {
      main.recordWithoutRole();
      startup.beforeReload();
    }
    shared.sandbox.dispose();
    await shared.skillIndex().save();
  });

  pi.registerFlag("role", ROLE_FLAG);
  for (const [name, description] of Object.entries(host.missingFlags))
    pi.registerFlag(name, { type: "boolean", description });
  pi.registerTool(switchRoleTool(shared));
  conversation.registerTools();
  pi.registerTool(proposeRoleTool(shared));
  const uses = { ...shared, startup, mailbox };
  for (const [name, description] of [
    ["role", "Choose a role, or off"],
    ["roles", "List, inspect, write and run roles"],
  ] as const) {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions: (prefix) => commands[name].complete(uses, prefix),
      async handler(line, ctx) {
        await start();
        await commands[name].run({ ...uses, ctx }, line.trim());
      },
    });
  }
  pi.registerShortcut("alt+r", {
    description: "Cycle through roles",
    handler: (ctx) => cycle({ ...uses, ctx }),
  });
  pi.registerMessageRenderer(RESULT_MESSAGE, renderResultMessage);
  pi.registerMessageRenderer<Shown>(MESSAGE, ({ content, details }, options, theme) => {
    const { summary, expanded } = describeMessage(String(content), details);
    return dimly(theme, summary, options.expanded ? expanded : undefined);
  });
}

/** Our side of a subagent's conversation. */
function subagent(pi: ExtensionAPI, shared: Shared, child: ChildRole, roleNames: string): void {
  const { inventory, library, permissions } = shared;
  const { run, agent, requests, changes, place } = child;
  const role = new ConversationRole(library, new ActiveTools(toolSwitches(pi, inventory)), {
    ...child,
    allowed: () => permissions.allowed(),
    isWholePrompt: agent.systemPromptMode === "replace",
  });
  let ctx: ExtensionContext;
  const caller = () => callerIn(pi, ctx, role, place, run);

  pi.on("session_start", (_event, given) => {
    ctx = given;
    conversation.begin();
    role.tools.reset(child.tools);
    role.applyRole({ chosen: agent });
  });
  pi.on("input", async () => {
    if (!requests.isLast) return;
    // Its own children are at the same limit, and their reports belong in its own.
    await conversation.mailbox.collect();
    if (!needsDeclaredTools(ctx.model)) role.applyRole({ chosen: { ...agent, limits: [child.noTools] } });
  });
  const conversation = everyConversation(pi, shared, { role, caller, subagent: asSubagent(child, inventory.host) });
  pi.on("before_agent_start", (event) => {
    const request = {
      catalog: library.recent(),
      role: agent,
      skills: inventory.skills(),
      canLoad: role.allowsTool("load_skill"),
    };
    const isTask = "prompt" in event && event.prompt.includes(run.record.task);
    return { message: isTask ? hintMessage(shared.skillIndex(), { ...request, prompt: run.record.task }) : undefined };
  });
  pi.on("context", () => void (requests.admit() || ctx.abort()));
  pi.on("before_provider_request", ({ payload }) => void (requests.isLast && forbidToolCalls(payload, ctx.model)));
  pi.on("tool_execution_end", ({ toolCallId, isError }) => changes.afterCall(toolCallId, isError));
  conversation.registerTools(roleNames);
}

interface Conversation {
  role: ConversationRole;
  caller(): Caller;
  holdsWorkflows?(): boolean;
  subagent?: Subagent & { run: ChildRole["run"] };
}

/** What the main conversation and a subagent's have in common: the prompt, the guard, and subagents of their own. */
function everyConversation(pi: ExtensionAPI, shared: Shared, conversation: Conversation) {
  const { inventory, library, runs } = shared;
  const { role, caller, subagent, holdsWorkflows = () => false } = conversation;
  const session = once(() => sessionOf(pi));
  const prompt = inventory.host.createPrompt(role, pi);
  const guard = new Guard({ ...shared, role, subagent, isBuiltIn: (tool) => inventory.isBuiltIn(tool, pi) });
  const piSubagents = new PiSubagents(pi, library);
  const mailbox = new Mailbox({ pi, session, runs, owner: subagent?.run });
  const enforceTools = () => void (role.policy() && role.enforceTools());

  pi.on("session_tree", (_event, ctx) => prompt.openBranch(ctx.sessionManager.getBranch()));
  // Tools that are registered late switch themselves on, and a host may build its prompt straight after `input`.
  pi.on("input", enforceTools);
  pi.on("before_agent_start", (event) => {
    enforceTools();
    return prompt.beforeRun(event);
  });
  pi.on("context", ({ messages }) => guard.explainLatest(messages));
  pi.on("context_with_system", ({ messages }) => ({ messages: prompt.withSystemMessages(messages) }));
  pi.on("before_provider_request", ({ payload }, ctx) => prompt.beforeRequest(payload, ctx));
  pi.on("tool_call", (event, ctx) => guard.onCall(event, ctx.signal));
  pi.on("tool_call", (event) => holdLaunch({ library, piSubagents, holdsWorkflows, caller }, event));
  pi.on("tool_result", (event) => piSubagents.addNotes(event));
  pi.on("tool_execution_end", ({ toolCallId }) => {
    guard.afterCall(toolCallId);
    enforceTools();
  });
  pi.on("message_end", ({ message }, ctx) => {
    const explained = guard.explainMissing(message);
    const notice = !subagent && inventory.hasTerminal && explained?.role === "toolResult" && guard.noticeFor(explained);
    if (notice) tell(ctx, notice);
    return { message: explained };
  });
  pi.on("turn_end", ({ toolResults }) => mailbox.afterTurn({ goesOn: toolResults.length > 0 }));
  pi.on("agent_end", () => piSubagents.release());
  // Nothing could wake a subagent or a script once it has ended, so they wait for their background runs.
  pi.on("agent_before_settle", async (_event, ctx) =>
    (await mailbox.beforeSettling({ waits: Boolean(subagent) || !ctx.hasUI })) ? { continue: true } : undefined,
  );
  pi.on("agent_settled", (event) => mailbox.afterSettling(event));
  pi.on("session_shutdown", () => {
    piSubagents.release();
    mailbox.close();
  });

  return {
    mailbox,
    begin() {
      hookNextToTool(session(), guard);
      goLastBeforeRun(session(), "list_roles");
      prompt.openBranch(session().sessionManager.getBranch());
    },
    registerTools(roleNames = "") {
      pi.registerTool(loadSkillTool({ skills: role.allSkills, index: shared.skillIndex }));
      pi.registerTool(listRolesTool({ catalog: () => library.current(), activeRole: () => role.active?.role }));
      pi.registerTool(delegateTool({ library, runs, mailbox, caller }, roleNames));
    },
  };
}

/** Pi stays usable, and whatever needs a role gets `why` instead of going ahead without one. */
function onOldPi(pi: ExtensionAPI, why: string): void {
  const refuse = (ctx: ExtensionContext) => {
    tell(ctx, why, "error");
    if (!ctx.hasUI) process.exitCode = 2;
  };
  pi.registerFlag("role", ROLE_FLAG);
  for (const name of ["role", "roles"]) pi.registerCommand(name, { handler: async (_line, ctx) => refuse(ctx) });
  const parameters = Type.Object({});
  const execute = () => Promise.reject(new Error(why));
  pi.registerTool({ name: "delegate", label: "delegate", description: `Unavailable: ${why}`, parameters, execute });
  pi.on("input", (_event, ctx) => {
    if (!process.exitCode && !wantsRole(pi.getFlag("role"), ctx)) return undefined;
    refuse(ctx);
    return { action: "handled" };
  });
}
