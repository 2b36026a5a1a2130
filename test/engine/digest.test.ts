import { expect, test } from "vitest";
import { digestOf, fingerprintOf } from "../../src/engine/digest.js";

const fields = Array.from({ length: 9000 }, (_, nth) => [nth % 3 ? `k${nth}` : `${nth}`, { b: [nth], a: undefined }]);
const objectOf = (entries: typeof fields) => Object.fromEntries([...entries, ["__proto__", "é".repeat(200_000)]]);

test("a large request has the fingerprint that stored receipts hold, whatever the order of its fields", async () => {
  const request = ["store", undefined, { value: objectOf(fields), left: undefined }];
  const sorted = (_: string, value: unknown) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  const stored = digestOf(JSON.stringify([request], sorted)).slice(0, 16);
  expect(await fingerprintOf(request)).toBe(stored);
  expect(await fingerprintOf(["store", undefined, { value: objectOf(fields.toReversed()) }])).toBe(stored);
  expect(await fingerprintOf(["store", undefined, { value: objectOf(fields.slice(1)) }])).not.toBe(stored);
});
