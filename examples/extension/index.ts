// An extension that works with pi-roles through `pi.events`, without importing it. Try it with
//
//     pi -e examples/extension/index.ts -p "/brief release-notes"
import { fileURLToPath } from "node:url";
import type { ExtensionAPI } from "@mariozechner/pi-coding-agent";

/** The fields of a preparation that this example reads. docs/other-packages.md lists them all. */
interface Preparation {
  role: string;
  instructions: string;
  skills: { name: string }[];
  tools: { name: string }[];
}

export default function brief(pi: ExtensionAPI): void {
  // Offer a folder of roles. The user's and the project's roles replace these.
  pi.events.on("pi-roles:contribute:v1", (request) => {
    (request as { add(folder: string): void }).add(fileURLToPath(new URL("agents", import.meta.url)));
  });

  pi.registerCommand("brief", {
    description: "Show what a role would be given as a subagent: /brief ROLE [HANDLE]",
    async handler(args, ctx) {
      const [role, handle] = args.trim().split(/\s+/);
      const request: { options: object; result?: Promise<Preparation> } = { options: { role, handle } };
      pi.events.emit("pi-roles:prepare:v1", request);

      const names = (items: { name: string }[]) => items.map(({ name }) => name).join(", ");
      const text = await request.result?.then(
        (agent) => `${agent.role}\ntools: ${names(agent.tools)}\nskills: ${names(agent.skills)}\n${agent.instructions}`,
        (error: Error & { code?: string }) => `${error.code}: ${error.message}`,
      );
      const show = ctx.hasUI ? ctx.ui.notify : console.error;
      show(text ?? "pi-roles is not installed.");
    },
  });
}
