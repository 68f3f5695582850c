// Past conversations as Pi stores them, for tests and benchmarks that need more than a real Pi could hold in time.
let entries = 0;

const entry = (message) => ({
  type: "message",
  id: (++entries).toString(16).padStart(8, "0"),
  parentId: null,
  timestamp: "2026-01-01T00:00:00.000Z",
  message,
});

export const said = (role, text) => [entry({ role, content: [{ type: "text", text }] })];

/** A tool call and its result. */
export function called(name, input, { text = "ok", ...more } = {}) {
  const id = `call_${entries}`;
  const content = [{ type: "text", text }];
  return [
    entry({ role: "assistant", content: [{ type: "toolCall", id, name, arguments: input }] }),
    entry({ role: "toolResult", toolCallId: id, toolName: name, content, isError: false, ...more }),
  ];
}

export const conversation = (steps, cwd = "/project") =>
  [{ type: "session", version: 3, id: `${++entries}`, cwd }, ...steps.flat()]
    .map((line) => `${JSON.stringify(line)}\n`)
    .join("");
