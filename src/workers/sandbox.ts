import { availableParallelism } from "node:os";
import { z } from "zod";
import { keepingOwner } from "../domain/current-owner.js";
import { LorelogError } from "../domain/errors.js";
import { type MacroLimits, macroLimitsSchema } from "../domain/macro-limits.js";
import type { ScriptRunner } from "../domain/script-runner.js";
import { Dispatcher } from "./dispatcher.js";
import { ExtensionRunner } from "./extension-runner.js";
import { MacroRunner } from "./macro-runner.js";
import { RegexRunner } from "./regex-runner.js";

export interface SandboxOptions {
  limits?: Partial<MacroLimits>;
  /** How many tasks run at once. By default one for each core, from 2 to 4. */
  workers?: number;
  /** How many tasks may wait before a caller gets `busy`. By default 1,024. */
  maxQueue?: number;
  /** Whether an engine that serves several owners keeps an idle process to take over after a crash. By default true. */
  spare?: boolean;
}

const optionsSchema = z.strictObject({
  limits: macroLimitsSchema.prefault({}),
  workers: z
    .int()
    .min(1)
    .max(256)
    .default(Math.min(4, Math.max(2, availableParallelism()))),
  maxQueue: z.int().min(0).default(1024),
  spare: z.boolean().default(true),
});

/** Runs authors' macros and regexes in child processes, which start on first need. */
export class Sandbox {
  readonly limits: MacroLimits;
  readonly #dispatcher: Dispatcher;
  readonly #macros: MacroRunner;
  readonly #regexes: RegexRunner;
  readonly #extensions: ExtensionRunner;
  #tasks = 0;

  constructor(options: SandboxOptions = {}) {
    const parsed = optionsSchema.safeParse(options);
    if (!parsed.success) {
      const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "options"}: ${message}`);
      throw new LorelogError("invalid_argument", `Correct the sandbox's options. ${faults.join("; ")}`);
    }
    this.limits = parsed.data.limits;
    this.#dispatcher = new Dispatcher(parsed.data);
    this.#macros = new MacroRunner(this.#dispatcher, this.limits);
    this.#regexes = new RegexRunner(this.#dispatcher, this.limits);
    this.#extensions = new ExtensionRunner(this.#dispatcher, this.limits);
  }

  /** The queue is fair between owners, and what one owner's scripts do is held against that owner alone. */
  forOwner(owner: string): ScriptRunner {
    const counted = <T>(outcome: Promise<T>) => {
      this.#tasks++;
      return keepingOwner(outcome);
    };
    return {
      runMacros: (task) => counted(this.#macros.run(owner, task)),
      runRegexes: (task) => counted(this.#regexes.run(owner, task)),
      runTemplates: (task) => counted(this.#extensions.runTemplates(owner, task)),
      runCardScripts: (task) => counted(this.#extensions.runCardScripts(owner, task)),
    };
  }

  /** `starts` counts processes started and `tasks` calls received, both since construction. */
  stats(): { running: boolean; starts: number; queued: number; tasks: number } {
    return { ...this.#dispatcher.stats(), tasks: this.#tasks };
  }

  /** Replaces the processes, and with them every script that they hold compiled. No task is disturbed. */
  forget(): void {
    this.#dispatcher.retireProcesses();
  }

  /** Ends the processes. Unfinished tasks reject with `engine_closed`. */
  close(): Promise<void> {
    return this.#dispatcher.close();
  }
}
