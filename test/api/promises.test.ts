import { beforeAll, describe, expect, test } from "vitest";
import { areas, promisedFile } from "./areas.js";
import { Surface } from "./surface.js";

describe.each(Object.entries(areas))("the public %s", (area, current) => {
  const promised = Surface.read(promisedFile(area));
  let today: Surface;
  beforeAll(async () => {
    today = await current();
  });

  test("keep all that was promised", () => {
    expect(promised.without(today), "Users may depend on these. Bring them back").toEqual([]);
  });

  test("are all recorded", () => {
    expect(today.without(promised), "To promise these too, run `npm run api:record`").toEqual([]);
  });
});
