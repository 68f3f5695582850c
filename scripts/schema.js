// Writes role.schema.json from the schema that validates role files.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Frontmatter } from "../src/role/schema.ts";

const schema = { $schema: "http://json-schema.org/draft-07/schema#", title: "pi-roles frontmatter", ...Frontmatter };
export const SCHEMA = `${JSON.stringify(schema, null, 2)}\n`;
export const SCHEMA_PATH = fileURLToPath(new URL("../role.schema.json", import.meta.url));

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(SCHEMA_PATH, SCHEMA);
