import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { Conversation } from "./agent/conversation.ts";
import { guardTools } from "./agent/guard.ts";
import { followConversation } from "./agent/lifecycle.ts";
import { MainAgent } from "./agent/main.ts";
import { registerLookups, registerSwitching } from "./agent/register.ts";
import { registerManagement } from "./commands/register.ts";
import { bridgeWorkflows, registerDispatch, servePreparations } from "./dispatch/register.ts";
import { claim } from "./host/host.ts";
import { markSpawnedChildren } from "./host/nesting.ts";
import { routePrompts } from "./routing/register.ts";

export default async function piRoles(pi: ExtensionAPI, entry = import.meta.url): Promise<void> {
  if (!claim(pi)) return;
  const conversation = new Conversation(pi);
  const main = new MainAgent(conversation);

  conversation.host.registerTrustFlags();
  followConversation(main);
  guardTools(conversation);
  registerSwitching(main);
  registerLookups(conversation);

  registerDispatch(conversation);
  servePreparations(conversation);
  markSpawnedChildren(pi);
  await bridgeWorkflows(conversation, entry);

  routePrompts(conversation);
  registerManagement(main);
}
