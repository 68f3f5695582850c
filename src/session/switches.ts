// The few things that ActiveTools and ModelSelection use of Pi, so that each can be tested without one.
import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { modelName } from "../host/host.ts";
import type { Inventory } from "../host/inventory.ts";
import type { ToolSwitches } from "./active-tools.ts";
import type { ModelSwitches } from "./model-selection.ts";

export const toolSwitches = (pi: ExtensionAPI, inventory: Inventory): ToolSwitches => ({
  getActiveTools: () => pi.getActiveTools(),
  setActiveTools: (names) => pi.setActiveTools(names),
  available: () => inventory.tools(pi),
  flagsAllow: (name) => inventory.flagsAllow(name),
});

export const modelSwitches = (pi: ExtensionAPI, inventory: Inventory): ModelSwitches => ({
  current() {
    const { model } = inventory.ctx();
    return { model: model && modelName(model), thinking: pi.getThinkingLevel() };
  },
  async setModel(name) {
    const model = inventory.models().find((candidate) => modelName(candidate) === name);
    // A resumed role whose model has gone keeps its limits on the current one.
    return !model || inventory.host.withoutSaving(() => pi.setModel(model));
  },
  setThinking: (level) => inventory.host.withoutSaving(() => pi.setThinkingLevel(level)),
  flags: () => inventory.flags(),
});
