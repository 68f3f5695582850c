// Anthropic's Messages, OpenAI's Responses and Google's Gemini API, for the scripted model. Each request is reworded as
// a chat, so that it has the usual fields, and gains three:
// - `defined`: every tool whose definition it holds. `tools` leaves out those that a later message withdraws.
// - `problems`: what the real API documents that it refuses.
// - `cached`: what the provider's cache compares, in its order.
import { readRequest } from "../../scripts/model-server.js";

const message = (role, content) => ({ role, content });

/** Follows tools being defined and withdrawn through a request. */
function toolList(first) {
  const [defined, offered] = [new Set(first), new Set(first)];
  return {
    defined,
    offered,
    add(name) {
      defined.add(name);
      offered.add(name);
    },
  };
}

function described({ body, model = body.model, messages, tools, problems, cached }) {
  const chat = { model, messages, tools: [...tools.offered].map((name) => ({ function: { name } })) };
  return { ...readRequest(chat), body, defined: [...tools.defined], problems, cached };
}

const blocksOf = (content = []) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/** Pi moves the marker to the last message of each request, and it is no part of what is cached. */
const unmarked = (blocks) => blocks.map(({ cache_control: _marker, ...block }) => block);

export const ANTHROPIC = {
  api: "anthropic-messages",
  path: "",
  read(body) {
    const turns = body.messages.map((turn) => ({ ...turn, content: unmarked(blocksOf(turn.content)) }));
    const tools = toolList((body.tools ?? []).filter((tool) => !tool.defer_loading).map(({ name }) => name));
    const messages = [message("system", blocksOf(body.system))];
    const problems = [];
    for (const [index, { role, content }] of turns.entries()) {
      const next = turns[index + 1];
      if (role === "system" && next?.role === "user") problems.push("a user message follows a system message");
      for (const block of content) {
        if (block.type === "text") {
          messages.push(message(role, block.text));
          if (!block.text.trim()) problems.push("a text block is empty");
        } else if (block.type === "tool_result") {
          messages.push(message("tool", block.content));
        } else if (block.type === "tool_use") {
          const isAnswered = next?.content.some(({ tool_use_id }) => tool_use_id === block.id);
          if (!isAnswered) problems.push(`the next message has no result for ${block.name}`);
        } else if (block.type === "thinking") {
          if (!block.signature) problems.push("a thinking block has no signature");
        } else if (block.type === "tool_addition") {
          tools.add(block.tool.definition?.name ?? block.tool.name);
        } else if (block.type === "tool_removal") {
          if (!tools.offered.delete(block.tool.name)) problems.push(`${block.tool.name} is removed but not offered`);
        }
      }
    }
    if (JSON.stringify(body).match(/"cache_control":/g)?.length > 4) problems.push("there are over 4 cache markers");
    const cached = [unmarked(body.tools ?? []), unmarked(blocksOf(body.system)), ...turns];
    return described({ body, messages, tools, problems, cached });
  },
  events({ number, text, calls, tokens }, { model }) {
    const thought = [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking: "Thought." },
      { type: "signature_delta", signature: `signature-${number}` },
    ];
    const said = calls?.map(({ id, name, input }) => [
      { type: "tool_use", id, name, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(input) },
    ]) ?? [
      [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ],
    ];
    return [
      { type: "message_start", message: { id: `msg_${number}`, model, usage: { input_tokens: tokens } } },
      ...[thought, ...said].flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: calls ? "tool_use" : "end_turn" }, usage: { output_tokens: 1 } },
      { type: "message_stop" },
    ];
  },
};

/** This API cannot withdraw a tool, so Pi tells the model. Neither notice is part of the prompt. */
const WITHDRAWAL = /The following tools are no longer available\. Do not call them:((?:\n- \S+)+)/;
const TOOLS_UPDATE = /This is an incremental tools update\..*(?:\nStill unavailable: .*)?/;

export const RESPONSES = {
  api: "openai-responses",
  path: "/v1",
  read(body) {
    const tools = toolList((body.tools ?? []).map(({ name }) => name));
    const messages = [];
    const unanswered = new Map();
    const problems = [];
    for (const item of body.input) {
      for (const { name } of item.tools ?? []) tools.add(name);
      if (item.type === "function_call") {
        unanswered.set(item.call_id, item.name);
      } else if (item.type === "function_call_output") {
        messages.push(message("tool", item.output));
        if (!unanswered.delete(item.call_id)) problems.push("an output answers no call");
      } else if (item.role && item.content) {
        const text = blocksOf(item.content)
          .map((part) => part.text)
          .join("");
        for (const name of WITHDRAWAL.exec(text)?.[1].split("\n- ").slice(1) ?? []) tools.offered.delete(name);
        const rest = text.replace(WITHDRAWAL, "").replace(TOOLS_UPDATE, "").trim();
        if (rest) messages.push(message(item.role, rest));
      }
    }
    for (const name of unanswered.values()) problems.push(`${name} has no output`);
    return described({ body, messages, tools, problems, cached: [body.tools, ...body.input] });
  },
  events({ number, text, calls, tokens }) {
    const thought = { type: "reasoning", id: `rs_${number}`, summary: [], encrypted_content: `thought-${number}` };
    const said = calls?.map(({ id, name, input }) => ({
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: JSON.stringify(input),
    })) ?? [{ type: "message", id: `msg_${number}`, role: "assistant", content: [{ type: "output_text", text }] }];
    const output = [thought, ...said];
    const response = { id: `resp_${number}`, status: "completed", output, usage: { input_tokens: tokens } };
    return [
      ...output.flatMap((item, output_index) =>
        ["added", "done"].map((step) => ({ type: `response.output_item.${step}`, output_index, item })),
      ),
      { type: "response.completed", response },
    ];
  },
};

export const GOOGLE = {
  api: "google-generative-ai",
  path: "/v1beta",
  read(body, url) {
    const { contents } = body;
    const declarations = (body.tools ?? []).flatMap((tool) => tool.functionDeclarations);
    const tools = toolList(declarations.map(({ name }) => name));
    const messages = [message("system", body.systemInstruction?.parts)];
    const problems = [];
    const partsWith = (key, content) => content?.parts.filter((part) => part[key]) ?? [];
    const turnStart = contents.findLastIndex((content) => content.role === "user" && partsWith("text", content).length);
    for (const [index, content] of contents.entries()) {
      for (const { text } of partsWith("text", content))
        messages.push(message(content.role === "model" ? "assistant" : "user", text));
      for (const { functionResponse } of partsWith("functionResponse", content))
        messages.push(message("tool", functionResponse.response.output ?? functionResponse.response.error));
      const calls = partsWith("functionCall", content);
      if (!calls.length) continue;
      const { name } = calls[0].functionCall;
      if (partsWith("functionResponse", contents[index + 1]).length !== calls.length)
        problems.push(`the calls that start with ${name} are not all answered`);
      // Gemini 3 and later check the first call of each step since the user's last message.
      if (index > turnStart && !calls[0].thoughtSignature) problems.push(`${name} has no thought signature`);
    }
    const model = /models\/([^:]+):/.exec(url)[1];
    const cached = [body.systemInstruction, body.tools, ...contents];
    return described({ body, model, messages, tools, problems, cached });
  },
  events({ number, text, calls, tokens }) {
    const parts = calls?.map(({ name, input }, index) => ({
      functionCall: { name, args: input },
      thoughtSignature: index ? undefined : btoa(`signature-${number}`),
    })) ?? [{ text }];
    const candidate = { content: { role: "model", parts }, finishReason: "STOP" };
    return [{ candidates: [candidate], usageMetadata: { promptTokenCount: tokens, candidatesTokenCount: 1 } }];
  },
};
