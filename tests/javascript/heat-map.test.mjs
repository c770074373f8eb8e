import assert from "node:assert/strict";
import { test } from "node:test";
import { load } from "./load.mjs";

const { colour, columnOf, ticks } = load("scripts/heat-map.js").heat;
const colours = { ramp: ["#000000", "#6400c8", "#ffffff"], notFinite: "red", zero: "grey" };
const shades = (...sizes) => sizes.map((size) => colour(size, { low: -4, high: 0 }, colours));

test("a colour follows the power of ten, and stops at the ramp's ends", () => {
  assert.deepEqual(shades(1e-9, 1e-3, 1e-2, 50), ["rgb(0 0 0)", "rgb(50 0 100)", "rgb(100 0 200)", "rgb(255 255 255)"]);
});

test("none, zero and not finite are three different things", () => {
  assert.deepEqual(shades(null, 0, -1), ["transparent", "grey", "red"]);
});

test("a moment lies between the columns that were measured around it", () => {
  assert.deepEqual([0, 1, 3, 6, 99].map((time) => columnOf([1, 2, 6], time)), [null, 0, 1.25, 2, 2]);
});

test("ticks have both ends, and no column twice", () => {
  assert.deepEqual([ticks(81, 5), ticks(3, 5), ticks(1, 5)], [[0, 20, 40, 60, 80], [0, 1, 2], [0]]);
});
