import assert from "node:assert/strict";
import { test } from "node:test";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { startPi } from "../support/pi.ts";

const tokens = ({ system, body }) => countTokens(system + JSON.stringify(body.tools));

test("our share of a request is at most 300 tokens and delegate's 150, however much is installed", async (t) => {
  const roles = { plain: "tools: read, bash, edit, write", open: "" };
  const empty = await startPi(t, { roles });
  const names = Array.from({ length: 300 }, (_, index) => `item-${index}`);
  const full = await startPi(t, {
    skills: names,
    roles: { ...roles, ...Object.fromEntries(names.map((name) => [name, ""])) },
  });
  const stock = tokens(await empty.ask(null, { args: ["--no-extensions"] }));
  const [plain, open] = [tokens(await full.ask("plain")), tokens(await full.ask("open"))];
  assert.ok(plain - stock > 0 && plain - stock <= 300, `${plain - stock}`);
  assert.ok(open - plain > 0 && open - plain <= 150, `${open - plain}`);
});
