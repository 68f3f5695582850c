import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { registerRoleCommand } from "./agent/command.ts";
import { Conversation } from "./agent/conversation.ts";
import { guardTools } from "./agent/guard.ts";
import { followConversation } from "./agent/lifecycle.ts";
import { MainAgent } from "./agent/main.ts";
import { registerLookupTools, registerSwitchTool } from "./agent/tools.ts";
import { registerManagement } from "./commands/register.ts";
import { registerDispatch } from "./dispatch/delegate.ts";
import { servePreparations } from "./dispatch/events.ts";
import { bridgeWorkflows } from "./dispatch/workflows.ts";
import { claim } from "./host/host.ts";
import { markSpawnedChildren } from "./host/nesting.ts";
import { routePrompts } from "./route/register.ts";

export default function piRoles(pi: ExtensionAPI): void {
  if (!claim(pi)) return;
  const conversation = new Conversation(pi);
  const main = new MainAgent(conversation);

  conversation.host.registerTrustFlags();
  followConversation(main);
  guardTools(conversation);
  markSpawnedChildren(pi);

  registerRoleCommand(main);
  registerSwitchTool(main);
  registerLookupTools(conversation);

  registerDispatch(conversation);
  servePreparations(conversation);
  bridgeWorkflows(conversation, import.meta.url);

  routePrompts(conversation);
  registerManagement(main);
}
