import js from "@eslint/js";
import { readFileSync } from "node:fs";

// Both checks pass over the same scripts: those that have no types, or that are not ours.
const { exclude } = JSON.parse(readFileSync(new URL("tsconfig.json", import.meta.url), "utf8"));

export default [
  { ignores: [...exclude, "**/.*/", "build/", "book/_build/", "runs/"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc knows the globals, from the browser's types and scripts/*.d.ts.
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "A reader's text must stay text. Build nodes.",
        })),
      ],
    },
  },
];
