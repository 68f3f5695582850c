// Over random roles: nothing that takes away, and nothing that the user has not agreed to, ever adds.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { compare } from "../../src/policy/compare.ts";
import { withAllowedAccess } from "../../src/prepare/consent.ts";
import { ActiveTools } from "../../src/session/active-tools.ts";
import { ConversationRole } from "../../src/session/conversation-role.ts";
import { refresh } from "../../src/session/resume.ts";
import { attempt, RoleError } from "../../src/util/errors.ts";
import { INVENTORY, workspace } from "../support/catalog.ts";
import { role, writeFiles } from "../support/pi.ts";
import { assertNoMore, denials, fields, gainedCalls, header, rules, SEED } from "../support/random-roles.ts";

const extensions = ["guard", "other"].map((name) => ({ names: [name], path: `/${name}.ts` }));
const prepared = (ws) => attempt(() => ws.prepare("r", {}, { extensions }));
const check = (...property) => fc.assert(fc.property(...property), SEED);

function assertOnlyTakesAway(t, before, after) {
  const [was, is] = [workspace(t, before), workspace(t, after)];
  const [had, has] = [prepared(was), prepared(is)];
  assert.ok(!(had instanceof RoleError), had.message);
  // A refused role has nothing.
  fc.pre(!(has instanceof RoleError));
  assertNoMore(was, had, has);
  return [had, has];
}

const assertNoMoreSkills = ([had, has]) =>
  assert.deepEqual(
    has.skills.filter(({ name }) => !had.skills.some((skill) => skill.name === name)),
    [],
  );

const RESTRICTIONS = [
  { readonly: true },
  { permissionMode: "plan" },
  { permissionMode: "dontAsk" },
  { disallowedTools: "Write, Edit" },
  { disallowedTools: ["Bash(rm:*)", "Read(./docs/**)"] },
  { disallowed_tools: "bash" },
  { excludeTools: ["deploy"] },
  { permission: { edit: "deny" } },
  { permission: { "*": "ask" } },
  { permission: { bash: { "*": "deny", "git *": "allow" }, read: { "*.env": "deny" } } },
  { permission: { bash: "allow", edit: "allow" } },
  { permissions: [{ action: "edit", resource: "docs/*", effect: "ask" }] },
  { hooks: { PreToolUse: [{ matcher: "Edit, Write", hooks: [{ type: "command", command: "x" }] }] } },
  { hooks: { PreToolUse: [{ matcher: "!read|(", hooks: [{ type: "command", command: "x" }] }] } },
  { permission: { grep: "allow", bash: "deny" } },
  { groups: ["read"] },
  { groups: ["read", "edit", "command"] },
  { isolated: true },
  { steps: 20 },
];
const restriction = fc.constantFrom(...RESTRICTIONS);

test("a restricting key of another tool only takes away", (t) => {
  check(fields, fields, restriction, fc.boolean(), (part, own, key, inPart) => {
    // Beside a budget of ours, the other tool's is one more setting of the same field.
    fc.pre(!key.steps || !(part.maxTurns || own.maxTurns));
    const roles = (more) => ({
      part: header({ ...part, ...(inPart && more) }),
      r: header({ roles: "part", ...own, ...(!inPart && more) }),
    });
    assertNoMoreSkills(assertOnlyTakesAway(t, { roles: roles({}) }, { roles: roles(key) }));
  });
});

test("an override that restricts only takes away", (t) => {
  const override = fc.oneof(
    restriction.filter(({ steps }) => !steps),
    fc.record({ tools: denials }),
    fc.constantFrom({ skills: ["!lint"] }, { extensions: ["!other"] }, { gate: "operator" }, { isolation: "worktree" }),
  );
  check(fields, fields, override, fc.constantFrom("r", "part"), (part, own, given, name) => {
    const roles = { part: header(part), r: header({ roles: "part", ...own }) };
    const settings = { roles: { overrides: { [name]: given } } };
    assertNoMoreSkills(assertOnlyTakesAway(t, { roles }, { roles, settings }));
  });
});

test("no file of a project that is not trusted loosens one of the user's roles", (t) => {
  const wider = fc.tuple(fields, fc.record({ allowedRoles: fc.constant("*") }, { requiredKeys: [] }));
  const place = fc.constantFrom("r", "part", "_base", "override of r", "override of part");
  check(fields, fields, wider, place, (part, own, [values, more], where) => {
    const roles = { part: header(part), r: header({ roles: "part", ...own }) };
    const [, overridden] = /override of (.*)/.exec(where) ?? [];
    const project = overridden
      ? { projectSettings: { roles: { overrides: { [overridden]: { ...values, ...more } } } } }
      : { project: { [`.pi/agents/${where}.md`]: role(header({ ...values, ...more })) } };
    const [had, has] = assertOnlyTakesAway(t, { roles }, { roles, trust: "limited", ...project });
    assert.deepEqual(
      [has.extensions, has.contextFiles, has.allowedRoles],
      [had.extensions, had.contextFiles, undefined],
    );
  });
});

test("where compare finds no gain, no call is judged more leniently", (t) => {
  check(rules, rules, fc.boolean(), (first, second, builds) => {
    const tools = { a: first, b: builds ? [...first, ...second] : second };
    const ws = workspace(t, { roles: { a: header({ tools: tools.a }), b: header({ tools: tools.b }) } });
    const [a, b] = ["a", "b"].map((name) => ws.policy(ws.prepare(name).limits));
    const isOn = ({ name }) => ws.prepare("b").tools.some((tool) => tool.name === name);
    const gained = gainedCalls([a], b).filter((call) => isOn({ name: call.split(" ")[0] }));
    if (gained.length) assert.notDeepEqual(compare(a, b), [], gained.join());
    assert.deepEqual(compare(a, a), []);
  });
});

/** One conversation's role over Pi's active tools, without Pi. */
function conversation(ws, child) {
  let active = INVENTORY.tools.filter(({ on }) => on).map(({ name }) => name);
  const tools = new ActiveTools({
    getActiveTools: () => active,
    setActiveTools(names) {
      active = names;
    },
    available: () => INVENTORY.tools,
    flagsAllow: () => true,
  });
  tools.restore();
  const library = {
    tools: () => INVENTORY.tools,
    place: () => ws.place,
    surroundings: () => ws.context().surroundings,
    skillView: () => ({ selectors: [] }),
    inventory: { skills: () => [] },
  };
  return new ConversationRole(library, tools, child);
}

test("no sequence of switches, delegations, edits and resumes gives more than the user chose", (t) => {
  const NAMES = ["a", "b", "c"];
  const name = fc.constantFrom(...NAMES);
  const file = fc.record({ tools: rules, allowedRoles: fc.constantFrom("b", "*") }, { requiredKeys: [] });
  const step = fc.oneof(
    fc.record({ switchTo: fc.constantFrom(...NAMES, "off") }),
    fc.record({ delegateTo: fc.array(name, { minLength: 1, maxLength: 3 }) }),
    fc.record({ edit: name, file }),
    fc.constant({ resume: true }),
  );
  check(fc.tuple(file, file, file), fc.array(step, { minLength: 3, maxLength: 8 }), (files, steps) => {
    const ws = workspace(t, { roles: Object.fromEntries(NAMES.map((each, at) => [each, header(files[at])])) });
    const main = conversation(ws);
    main.applyRole({ chosen: withAllowedAccess(ws.prepare("a"), ws.context()) });
    const mayUse = (other) => other === "a" || [other, "*"].includes(files[0].allowedRoles);
    const agreed = Object.fromEntries(NAMES.filter(mayUse).map((each) => [each, ws.policy(ws.prepare(each).limits)]));
    const assertHeld = (each) =>
      assert.deepEqual(gainedCalls([agreed.a, agreed[each.name] ?? agreed.a], each.policy() ?? ws.policy([])), []);

    for (const { switchTo, delegateTo = [], edit, file: edited, resume } of steps) {
      if (edit) writeFiles(ws.agentDir, { [`agents/${edit}.md`]: role(header(edited)) });
      // As though `switch_role` had missed the gain: the ceiling must hold by itself.
      const to = switchTo && switchTo !== "off" ? ws.prepare(switchTo) : undefined;
      if (switchTo) main.applyRole({ ...main.state, switched: switchTo === "a" ? undefined : { to } });
      if (resume) main.applyRole(refresh(JSON.parse(JSON.stringify(main.state)), ws.context).state);
      assertHeld(main);
      delegateTo.reduce((parent, each) => {
        const ceilings = JSON.parse(JSON.stringify(parent.ceilings()));
        const child = conversation(ws, { ceilings, allowed: () => undefined, place: ws.place });
        child.applyRole({ chosen: withAllowedAccess(ws.prepare(each, {}, { ceilings }), ws.context()) });
        assertHeld(child);
        return child;
      }, main);
    }
  });
});
