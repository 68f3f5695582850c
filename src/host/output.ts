// What we say to the user: on the screen, as text on stdout or stderr, or as one event of Pi's JSON stream.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { printable } from "../util/text.ts";
import type { Inventory } from "./inventory.ts";

/** Tells the user, on the screen or else on stderr. */
export function tell(ctx: ExtensionContext, text: string, level: "info" | "warning" | "error" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(printable(text), level);
  else process.stderr.write(`pi-roles: ${printable(text)}\n`);
}

/** JSON leaves these control characters as they are, and some terminals obey them. */
export const toJson = (value: object, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** A command's output. `data` is the same for programs: under `pi --mode json`, each line of stdout is one event. */
export async function print(
  { ctx, mode }: Pick<Inventory, "ctx" | "mode">,
  text: string,
  data?: object,
): Promise<void> {
  if (ctx().hasUI) return ctx().ui.notify(printable(text), "info");
  const line = mode === "json" ? toJson({ type: "roles_output", text, data }) : printable(text);
  // Print mode points `process.stdout.write` at stderr. The stream's own method still reaches stdout, and waits for
  // a slow pipe. A reader that leaves early, as `head` does, is no error.
  const { write } = Object.getPrototypeOf(process.stdout) as NodeJS.WriteStream;
  process.stdout.once("error", () => {});
  await new Promise((done) => write.call(process.stdout, `${line}\n`, "utf8", done));
}
