// A task from a shell: piped text, then each `@file`, then the words, in the order of `pi -p`.
import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { createReadTool } from "@mariozechner/pi-coding-agent";
import type { Image } from "../host/host.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { resolveFrom } from "../util/paths.ts";
import { fingerprint } from "../util/text.ts";
import type { Input } from "./command.ts";

export async function readTask(
  words: string,
  { stdin, files }: Input,
  cwd: string,
): Promise<{ task: string; images: Image[] }> {
  const attached = await Promise.all(files.map((file) => attach(resolveFrom(cwd, file))));
  const parts = [stdin.trimEnd(), ...attached.map(({ text }) => text), words];
  return { task: parts.filter(Boolean).join("\n\n"), images: attached.flatMap(({ image }) => image ?? []) };
}

async function attach(path: string): Promise<{ text: string; image?: Image }> {
  const bytes = readBytes(path);
  const isBinary = bytes.includes(0);
  const image = isBinary || !isUtf8(bytes) ? await readImage(path) : undefined;
  // The fingerprint lets a request id tell one picture from another of the same name.
  if (image) return { text: `<file name="${path}" fingerprint="${fingerprint(bytes)}"></file>`, image };
  if (isBinary) throw new UsageError(`${path} is neither text nor an image that Pi can send.`);
  return { text: `<file name="${path}">\n${new TextDecoder().decode(bytes)}\n</file>` };
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new UsageError(`cannot attach ${path} (${messageOf(error)}). Put -- before text that starts with @.`);
  }
}

/** Pi's `read` tool knows the image formats, and shrinks a picture to what providers take. */
async function readImage(path: string): Promise<Image | undefined> {
  const { content } = await createReadTool(process.cwd()).execute("attach", { path });
  return content.find((block) => block.type === "image");
}
