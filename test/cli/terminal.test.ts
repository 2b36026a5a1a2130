import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { shellWord } from "../../src/cli/terminal.js";

test.each(["discord:123", "mira/Mira - 2024-3-1 @21h 05m", "Tom's $(chat) `one`"])(
  "a shell reads %s as one word",
  (id) => {
    expect(execFileSync("sh", ["-c", `printf '[%s]' ${shellWord(id)}`], { encoding: "utf8" })).toBe(`[${id}]`);
  },
);
