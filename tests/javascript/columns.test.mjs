import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./load.mjs";

const { sortKey, leaders } = load("index/columns.js").columns;
const cell = (value) => [value, String(value ?? "")];
const usual = { status: "finished", script: "a.py", parent: null, direction: "min", rankedBy: "best", metric: cell("loss"), params: [], findings: [] };
const row = (id, best, changes = {}) => ({ ...usual, id, best: cell(best), last: cell(null), ...changes });
const starred = (...rows) => [...leaders(rows)];

test("a cell sorts by its value, and a missing one is null", () => {
  const sorted = row("a", 0.5, { params: [["lr", "0.1"]] });
  assert.deepEqual(["best", "last", "status", "params"].map((name) => sortKey(sorted, name)), [0.5, null, "finished", ["lr", "0.1"]]);
  assert.equal(sortKey(row("b", 1), "params"), null);
});

test("the best finished run leads, in its metric's direction", () => {
  assert.deepEqual(starred(row("a", 2), row("b", 1), row("c", 0, { status: "failed" }), row("d", null)), ["b"]);
  assert.deepEqual(starred(row("a", 2, { direction: "max" }), row("b", 1, { direction: "max" })), ["a"]);
});

test("a run has no star for beating those of another script or metric", () => {
  assert.deepEqual(starred(row("a", 1), row("b", 2, { script: "b.py" }), row("c", 3, { metric: cell("error") })), []);
});

test("an error among its findings costs a run the star, and a warning doesn't", () => {
  const finding = (severity) => ({ findings: [[severity, "kind", "message"]] });
  assert.deepEqual(starred(row("a", 1, finding("error")), row("b", 2, finding("warning")), row("c", 3)), ["b"]);
  assert.deepEqual(starred(row("a", 1, finding("error")), row("b", 2, finding("error"))), []);
});
