// What the process shares: one of each, for the main agent and all its subagents.
import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import type { Jiti } from "./host/fresh-modules.ts";
import type { Host } from "./host/host.ts";
import { Inventory } from "./host/inventory.ts";
import { Sandbox } from "./policy/sandbox/index.ts";
import { SkillIndex } from "./search/skill-index.ts";
import { ActiveTools } from "./session/active-tools.ts";
import { ConversationRole } from "./session/conversation-role.ts";
import { Library } from "./session/library.ts";
import { MainRole } from "./session/main-role.ts";
import { ModelSelection } from "./session/model-selection.ts";
import { Permissions } from "./session/permissions.ts";
import { Records } from "./session/records.ts";
import { modelSwitches, toolSwitches } from "./session/switches.ts";
import type { ChildMaker } from "./subagents/child.ts";
import { Runs } from "./subagents/runs.ts";
import { Dialogs } from "./ui/dialogs.ts";
import { once } from "./util/memo.ts";

/** How this code came to run. */
export interface Loaded {
  /** The file that Pi loaded. */
  entry: string;
  /** That file's `require`. */
  jiti: Jiti;
  /** The bundle's hash. The source, run as it is, has none. */
  build?: string;
}

export type Shared = ReturnType<typeof createShared>;

export function createShared(pi: ExtensionAPI, host: Host, { jiti, build }: Loaded, equip: ChildMaker["equip"]) {
  const inventory = new Inventory(pi, host);
  const tools = new ActiveTools(toolSwitches(pi, inventory));
  const sandbox = new Sandbox(() => inventory.session().settingsManager.getShellPath());
  const library = new Library(inventory, () => tools.facts(), sandbox, build);
  const records = new Records(
    (type, data) => pi.appendEntry(type, data),
    () => inventory.ctx().sessionManager,
  );
  const main = new MainRole(
    library,
    new ConversationRole(library, tools),
    new ModelSelection(modelSwitches(pi, inventory)),
    records,
  );
  const dialogs = new Dialogs(inventory.ctx);
  return {
    inventory,
    library,
    sandbox,
    main,
    dialogs,
    permissions: new Permissions(main),
    runs: new Runs({ library, dialogs, jiti, equip }),
    skillIndex: once(() => new SkillIndex(inventory.agentDir)),
  };
}
