import ivm from "isolated-vm";
import { LRUCache } from "lru-cache";
import type { MacroLimits } from "../../domain/macro-limits.js";
import type { CompiledItem } from "../compiler/compiled-item.js";
import { itemFilename } from "../isolate/exchange.js";
import { runtimeSource } from "./runtime-source.js";
import { startStopwatch } from "./thread-clock.js";
import { type Attempt, attempt } from "./time-budget.js";

const runtimeCode = runtimeSource("macro-runtime.js", "createRuntime()");

interface Machine {
  isolate: ivm.Isolate;
  runtime: ivm.Script;
  scripts: LRUCache<CompiledItem, ivm.Script>;
}

/** A context with the runtime installed. It serves one task at most. */
interface Realm {
  context: ivm.Context;
  runItem: ivm.Reference;
  used: boolean;
}

/** One thread's isolate for macros. Only strings and the item's own function cross into it, and only strings out. */
export class MacroIsolate {
  readonly #heapMb: number;
  #machine?: Machine;
  #realm?: Realm;
  #ready = false;
  #tainted = false;
  #overheadMs = 0;

  constructor(limits: MacroLimits) {
    this.#heapMb = limits.heapMb;
    this.prepare();
  }

  /** Between tasks: clears away the last one and makes the next one's context. */
  prepare(): void {
    if (this.#ready) return;
    this.leaveRealm();
    if (this.#tainted) this.#dispose();
    this.#disposeIfGrown();
    this.#enterRealm();
    this.#overheadMs = 0;
    this.#ready = true;
  }

  /** Prepares now, if there was no pause since the last task. */
  beginTask(): void {
    this.prepare();
    this.#ready = false;
  }

  leaveRealm(): void {
    if (!this.#realm?.used || this.#machine?.isolate.isDisposed) return;
    this.#realm.runItem.release();
    this.#realm.context.release();
    this.#realm = undefined;
  }

  /** Has the isolate replaced after this task. */
  taint(): void {
    this.#tainted = true;
  }

  /** The processor time that went into new contexts since this was last asked. */
  takeOverheadMs(): number {
    const overheadMs = this.#overheadMs;
    this.#overheadMs = 0;
    return overheadMs;
  }

  /** Throws V8's syntax error, for the little that the parser accepts and this version of V8 does not. */
  compile(item: CompiledItem): ivm.Script {
    const { isolate, scripts } = this.#start();
    const script = scripts.get(item) ?? isolate.compileScriptSync(item.code, { filename: itemFilename });
    scripts.set(item, script);
    return script;
  }

  /** `scene` is asked for only by a context that has not had it. */
  run(item: CompiledItem, input: string, scene: () => string, timeoutMs: number): Attempt<unknown> {
    if (item.touchesBuiltIns) this.leaveRealm();
    const realm = this.#enterRealm();
    const sceneJson = realm.used ? undefined : scene();
    realm.used = true;
    const result = attempt(this.#start().isolate, timeoutMs, () => {
      const body = this.compile(item).runSync(realm.context, { reference: true }).derefInto({ release: true });
      return realm.runItem.applySync(undefined, [body, input, sceneJson], { timeout: timeoutMs });
    });
    // An interrupted isolate keeps its promise jobs, and would run them for whoever came next.
    if (result.end !== "returned") this.#dispose();
    else if (result.cpuMs > 2) this.#disposeIfGrown();
    if (item.touchesBuiltIns) this.leaveRealm();
    return result;
  }

  #start(): Machine {
    // Compiling can pass the memory limit too.
    if (this.#machine?.isolate.isDisposed) this.#dispose();
    if (!this.#machine) {
      const isolate = new ivm.Isolate({ memoryLimit: this.#heapMb });
      const scripts = new LRUCache<CompiledItem, ivm.Script>({
        max: 2048,
        maxSize: (this.#heapMb * 2 ** 20) / 32,
        sizeCalculation: (_, item) => item.code.length,
        dispose: (script) => script.release(),
      });
      this.#machine = { isolate, scripts, runtime: isolate.compileScriptSync(runtimeCode, { filename: "lorelog" }) };
    }
    return this.#machine;
  }

  #enterRealm(): Realm {
    const { isolate, runtime } = this.#start();
    if (!this.#realm) {
      const cpuMs = startStopwatch();
      const context = isolate.createContextSync();
      this.#realm = { context, runItem: runtime.runSync(context, { reference: true }), used: false };
      this.#overheadMs += cpuMs();
    }
    return this.#realm;
  }

  /** Some memory outlives its context (`Symbol.for`), and would count against later macros. */
  #disposeIfGrown(): void {
    const heap = this.#start().isolate.getHeapStatisticsSync();
    if (heap.used_heap_size + heap.externally_allocated_size > (this.#heapMb * 2 ** 20) / 3) this.#dispose();
  }

  #dispose(): void {
    if (this.#machine?.isolate.isDisposed === false) this.#machine.isolate.dispose();
    this.#machine = undefined;
    this.#realm = undefined;
    this.#tainted = false;
  }
}
