import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { Slots } from "../../src/subagents/slots.ts";

const aRun = (abort = new AbortController()) => ({ signal: abort.signal });

test("runs take their turns in order", async () => {
  const [slots, order] = [new Slots(1), []];
  await Promise.all(
    [aRun(), aRun(), aRun()].map(async (run, index) => {
      await slots.take(run);
      order.push(index);
      slots.release(run);
    }),
  );
  assert.deepEqual(order, [0, 1, 2]);
});

test("a run that is stopped leaves the queue, and takes no place", async () => {
  const [slots, first, abort] = [new Slots(1), aRun(), new AbortController()];
  await slots.take(first);
  const waiting = slots.take(aRun(abort));
  abort.abort();
  await waiting;
  slots.release(first);
  assert.ok(!slots.isFull);
});

test("a parent that starts to wait again while it is queued keeps no child out", async () => {
  const [slots, parent, other, child] = [new Slots(1), aRun(), aRun(), aRun()];
  await slots.take(parent);
  void slots.take(other);
  void slots.without(parent, Promise.resolve());
  await setImmediate();
  const waiting = slots.without(
    parent,
    slots.take(child).then(() => slots.release(child)),
  );
  slots.release(other);
  assert.equal(await Promise.race([waiting.then(() => "finished"), setImmediate("stuck")]), "finished");
});

test("any tree of runs finishes, with no more at work than there are places", async () => {
  const trees = fc.array(fc.array(fc.array(fc.constant([]), { maxLength: 3 }), { maxLength: 3 }), { maxLength: 4 });
  const finishes = fc.asyncProperty(trees, fc.integer({ min: 1, max: 3 }), async (roots, size) => {
    const slots = new Slots(size);
    let working = 0;
    const step = async () => {
      assert.ok(++working <= size);
      await setImmediate();
      working--;
    };
    const work = async (children) => {
      const run = aRun();
      await slots.take(run);
      await step();
      await Promise.all(children.map((child) => slots.without(run, work(child))));
      await step();
      slots.release(run);
    };
    await Promise.all(roots.map(work));
    assert.ok(!slots.isFull);
  });
  await fc.assert(finishes, { seed: 1, timeout: 5000 });
});
