// Runs one measure, in a process of its own so that no other warms its caches or fills its heap.
import type { Measure } from "./instruments.js";

const [name, mode] = process.argv.slice(2);
const { measure } = (await import(`./measures/${name}.ts`)) as { measure: Measure };
console.log(JSON.stringify(await measure({ quick: mode === "quick" })));
