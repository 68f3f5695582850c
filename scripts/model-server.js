// A model on loopback whose replies come from a function. The demo, tests and benchmarks share it.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const textOf = (content) =>
  Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");

/** What a request tells the model, with later system messages applied to the first. */
export function readRequest(body) {
  const messages = body.messages.map((message) => ({ ...message, text: textOf(message.content) }));
  const [first, ...updates] = messages
    .filter(({ role }) => role === "system" || role === "developer")
    .map(({ text }) => text);
  let system = first ?? "";
  for (const change of updates.flatMap((text) => text.split(/\n\n(?=(?:Updated|Removed) system prompt section ")/))) {
    const [, name, text = ""] = /^\w+ system prompt section "(\w+)"(?::\n\n([\s\S]*))?/.exec(change) ?? [];
    const section = new RegExp(`<${name}>\n[\\s\\S]*\n</${name}>`);
    system = section.test(system) ? system.replace(section, () => text) : `${system}\n\n${text}`;
  }
  const all = (pattern) => Array.from(system.matchAll(pattern), (match) => match[1]);
  return {
    body,
    messages,
    system,
    model: body.model,
    roles: all(/<role name="([^"]*)">/g),
    skills: Array.from(
      (/<available_skills>[\s\S]*<\/available_skills>/.exec(system)?.[0] ?? "").matchAll(
        /^- (\S+): |<name>(.*)<\/name>/gm,
      ),
      ([, short, long]) => short ?? long,
    ),
    otherSkills: /^Other skills: (.*)/m.exec(system)?.[1].split(" ") ?? [],
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    prompts: messages.filter(({ role }) => role === "user").map(({ text }) => text),
    results: messages.filter(({ role }) => role === "tool").map(({ text }) => text),
  };
}

/**
 * A wire format: Pi's name for it, how to read a request, and the events that stream an answer. This one is OpenAI's
 * Chat Completions.
 */
const COMPLETIONS = {
  api: "openai-completions",
  path: "/v1",
  read: readRequest,
  piece: (content) => ({ choices: [{ index: 0, delta: { role: "assistant", content } }] }),
  events({ text, calls, tokens }) {
    const tool_calls = calls?.map(({ id, name, input }, index) => ({
      index,
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const usage = { prompt_tokens: tokens, completion_tokens: 1 };
    return [
      { choices: [{ index: 0, delta: { role: "assistant", content: text, tool_calls } }] },
      { choices: [{ index: 0, delta: {}, finish_reason: calls ? "tool_calls" : "stop" }], usage },
      "[DONE]",
    ];
  },
};

const serverSent = (event) =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;

/**
 * `reply` gives text, `{calls: [[tool, arguments], …], tokens}`, or `{status, error}`. In Chat Completions it may also
 * give `stream`, an async iterable of text that is sent first, piece by piece.
 */
export async function serveModel(reply, format = COMPLETIONS) {
  let [answers, callsMade] = [0, 0];
  const server = createServer(async (request, response) => {
    const at = performance.now();
    const body = await json(request).catch(() => undefined);
    if (!body) return void response.end();
    const given = await reply({ ...format.read(body, request.url), at });
    const answer = typeof given === "string" ? { text: given } : given;
    if (answer.error)
      return void response.writeHead(answer.status).end(JSON.stringify({ error: { message: answer.error } }));

    const calls = answer.calls?.map(([name, input]) => ({ id: `call_${++callsMade}`, name, input }));
    const events = format.events({ number: ++answers, text: answer.text, calls, tokens: answer.tokens ?? 10 }, body);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for await (const piece of answer.stream ?? []) {
      if (response.destroyed) return;
      response.write(serverSent(format.piece(piece)));
    }
    response.end(events.map(serverSent).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    /** An entry for `providers` in Pi's models.json. */
    provider: (models) => ({
      api: format.api,
      baseUrl: `http://127.0.0.1:${server.address().port}${format.path}`,
      apiKey: "none",
      models,
    }),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
