// Writes role.schema.json from the schema that validates role files.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { FIELDS } from "../src/role/fields.ts";

const fields = Object.entries(FIELDS).map(([name, { schema, mustBe }]) => [name, { ...schema, description: mustBe }]);
const schema = {
  $schema: "http://json-schema.org/draft-07/schema#",
  title: "pi-roles frontmatter",
  type: "object",
  properties: {
    name: { type: "string", description: "the role's name; the file name by default" },
    ...Object.fromEntries(fields),
  },
};
export const SCHEMA = `${JSON.stringify(schema, null, 2)}\n`;
export const SCHEMA_PATH = fileURLToPath(new URL("../role.schema.json", import.meta.url));

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(SCHEMA_PATH, SCHEMA);
