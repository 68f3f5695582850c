// Opens a file in $VISUAL or $EDITOR, and waits for it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync } from "node:fs";

export const shellEditor = (): string => process.env.VISUAL || process.env.EDITOR || "";

/** The editor may come with arguments, so it goes through a shell. The file's name is in a variable, and stays text. */
export function editorLine(editor: string, platform: NodeJS.Platform, exists = existsSync): string {
  const program = editor.includes(" ") && exists(editor) ? `"${editor}"` : editor;
  return `${program} "${platform === "win32" ? "%PI_ROLES_DRAFT%" : "$PI_ROLES_DRAFT"}"`;
}

export async function runEditor(draft: string): Promise<void> {
  const keyboard = openTerminal();
  try {
    const editor = spawn(editorLine(shellEditor(), process.platform), {
      shell: true,
      env: { ...process.env, PI_ROLES_DRAFT: draft },
      // Stdout is for the command's own result, which may be JSON on its way into a pipe.
      stdio: [keyboard ?? "ignore", process.stdout.isTTY ? "inherit" : process.stderr, "inherit"],
    });
    const [status, signal] = await once(editor, "exit");
    if (status !== 0) throw new Error(`the editor (${shellEditor()}) ended with ${signal ?? `status ${status}`}.`);
  } finally {
    if (keyboard !== undefined) closeSync(keyboard);
  }
}

/** Pi's own stdin carried the command, so the editor gets the terminal itself, if there is one. */
function openTerminal(): number | undefined {
  try {
    return openSync(process.platform === "win32" ? "\\\\.\\CONIN$" : "/dev/tty", "r+");
  } catch {
    return undefined;
  }
}
