// Changes one value in the text of a JSON file. Parsing and printing it would change its layout and its long numbers.

interface Member {
  key: string;
  start: number;
  valueStart: number;
  end: number;
}

const TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\]:,]|[^\s"{}[\]:,]+/g;

/** `text` with `value` at the end of `keys`, or without that key if it is undefined. The objects above it exist. */
export function withJsonValue(text: string, keys: readonly string[], value: unknown, open = text.indexOf("{")): string {
  const [key = "", ...deeper] = keys;
  const members = membersAt(text, open);
  const at = members.findLastIndex((member) => member.key === key);
  const [member, last] = [members[at], members.at(-1)];
  const splice = (from: number, to: number, insert = "") => text.slice(0, from) + insert + text.slice(to);
  if (deeper.length) {
    if (!member) throw new Error(`there is no "${key}" to change.`);
    return withJsonValue(text, deeper, value, member.valueStart);
  }
  if (value === undefined) {
    if (!member) return text;
    const next = members[at + 1];
    const rest = next ? splice(member.start, next.start) : splice(members[at - 1]?.end ?? open + 1, member.end);
    // An earlier copy of the key would now count.
    return withJsonValue(rest, keys, undefined, open);
  }
  const json = Array.isArray(value)
    ? `[${value.map((item) => JSON.stringify(item)).join(", ")}]`
    : JSON.stringify(value);
  if (member) return splice(member.valueStart, member.end, json);
  const added = `${JSON.stringify(key)}: ${json}`;
  if (!last) return splice(open + 1, open + 1, added);
  const space = text.slice(text.slice(0, last.start).trimEnd().length, last.start);
  return splice(last.end, last.end, `,${space}${added}`);
}

/** The members of the object whose brace is at `open`, in valid JSON. */
function membersAt(text: string, open: number): Member[] {
  const members: Member[] = [];
  let member: Member | undefined;
  let depth = 0;
  for (const { 0: token, index } of text.slice(open + 1).matchAll(TOKEN)) {
    const at = open + 1 + index;
    if (depth === 0 && token === "}") break;
    if (depth === 0 && token === ",") member = undefined;
    else if (!member) {
      member = { key: JSON.parse(token), start: at, valueStart: 0, end: 0 };
      members.push(member);
    } else if (token !== ":") {
      member.valueStart ||= at;
      member.end = at + token.length;
      if (token === "{" || token === "[") depth++;
      if (token === "}" || token === "]") depth--;
    }
  }
  return members;
}
