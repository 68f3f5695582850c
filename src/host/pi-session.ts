// The AgentSession behind an extension's `pi`. Only it knows which extensions are really loaded, which tools an app has
// replaced and which folder is Pi's, and a child that guessed at those could lose a guard.
import {
  AgentSession,
  type Extension,
  type ExtensionAPI,
  type ToolCallEvent,
  type ToolCallEventResult,
  type ToolResultEvent,
} from "@mariozechner/pi-coding-agent";

/** `pi.getActiveTools` calls a method of the session, so for the length of that call we listen in on the method. */
export function sessionOf(pi: ExtensionAPI): AgentSession {
  const { prototype } = AgentSession;
  const { getActiveToolNames } = prototype;
  let session: AgentSession | undefined;
  prototype.getActiveToolNames = function () {
    session = this;
    return [];
  };
  try {
    pi.getActiveTools();
  } finally {
    prototype.getActiveToolNames = getActiveToolNames;
  }
  if (!session) throw new Error("this app runs another copy of Pi than its extensions import, so limits cannot hold.");
  return session;
}

export interface InnerHooks {
  /** After every extension has passed the call. */
  lastOnCall(event: ToolCallEvent): Promise<ToolCallEventResult | undefined>;
  /** Before any extension sees the result. It edits the event in place, and says whether it did. */
  firstOnResult(event: ToolResultEvent): boolean;
}

/** Pi runs handlers in load order. These run next to the tool, so other extensions see calls as the model wrote them. */
export function hookNextToTool({ extensionRunner: runner }: AgentSession, hooks: InnerHooks): void {
  const { emitToolCall, emitToolResult } = Object.getPrototypeOf(runner) as typeof runner;
  runner.emitToolCall = async (event) => {
    const result = await emitToolCall.call(runner, event);
    return result?.block ? result : ((await hooks.lastOnCall(event)) ?? result);
  };
  runner.emitToolResult = async (event) => {
    const isEdited = hooks.firstOnResult(event);
    return (await emitToolResult.call(runner, event)) ?? (isEdited ? event : undefined);
  };
}

/**
 * Runs the `before_agent_start` handlers of the extension that has `tool` after all others. They add and remove
 * skills in Pi's own list, so it must still be there for them, and final for us.
 */
export function goLastBeforeRun({ extensionRunner: runner }: AgentSession, tool: string): void {
  const { emitBeforeAgentStart } = Object.getPrototypeOf(runner) as typeof runner;
  const isOurs = ({ tools }: Extension) => tools.has(tool);
  runner.emitBeforeAgentStart = (...args) => {
    const all: Extension[] = Reflect.get(runner, "extensions");
    const value = [...all.filter((each) => !isOurs(each)), ...all.filter(isOurs)];
    return emitBeforeAgentStart.apply(Object.create(runner, { extensions: { value } }), args);
  };
}
