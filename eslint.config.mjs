// The files that tsconfig.json excludes are older than these checks. Take one off that list when you rewrite it.
import { readFileSync } from "node:fs";
import js from "@eslint/js";
import globals from "globals";

const { exclude } = JSON.parse(readFileSync(new URL("tsconfig.json", import.meta.url), "utf8"));

export default [
  { ignores: [...exclude, ".*/", "reports/", "tests/fixtures/"] },
  js.configs.recommended,
  { files: ["**/*.js"], languageOptions: { sourceType: "script", globals: { ...globals.browser, runner: "readonly" } } },
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
];
