// Lets the user edit a text: in Pi's own editor, or from a shell in $VISUAL or $EDITOR.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";

const shellEditor = (): string | undefined => process.env.VISUAL || process.env.EDITOR;

export const hasEditor = (ctx: ExtensionContext): boolean => ctx.hasUI || Boolean(shellEditor());

/** The edited text, or nothing if the user gave up. The file at `path` is not touched. */
export async function editText(
  ctx: ExtensionContext,
  title: string,
  path: string,
  text: string,
): Promise<string | undefined> {
  if (ctx.hasUI) return (await ctx.ui.editor(title, text))?.replace(/(?<!\n)$/, "\n");
  const folder = mkdtempSync(join(tmpdir(), "pi-roles-"));
  try {
    const copy = join(folder, basename(path));
    writeFileSync(copy, text);
    // The variable may hold arguments, so it goes through a shell; the file's name does not.
    const { status } = spawnSync("sh", ["-c", `${shellEditor()} "$1"`, "sh", copy], { stdio: "inherit" });
    return status === 0
      ? readFileSync(copy, "utf8")
          .replace(/^\ufeff/, "")
          .replaceAll("\r\n", "\n")
      : undefined;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
