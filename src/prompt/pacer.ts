import { pause } from "../domain/time-slice.js";

/** The most work that may be charged between two pauses, in estimated microseconds. */
const longestStep = 20_000;
/** A text this short is cheap whatever it holds, so it is not looked at. */
const shortText = 2048;
const syntaxCharacter = /[{}\\<\uFDD0]|::/g;

let sharesEventLoop = true;

/** Called in the build thread, where a step may take as long as it needs. */
export function allowLongSteps(): void {
  sharesEventLoop = false;
}

/** The stream that a job works on. What the job caches is erased with it, and the job waits in its owner's line. */
export interface WorkedStream {
  readonly id: string;
  readonly owner: string;
}

/** Thrown before a step that would hold up the event loop. The whole job then starts again in the build thread. */
export class StepTooLong extends Error {}

/**
 * Keeps one job from holding up the event loop. Loops `pause` between their steps, and work that cannot pause is
 * charged before it is done. Charges are estimates from sizes, so a busy machine sends no job to the thread.
 */
export class Pacer {
  readonly stream: WorkedStream | undefined;
  #step = 0;

  constructor(stream?: WorkedStream) {
    this.stream = stream;
  }

  /** Ends a step. Returns a promise only when the job has to wait for its next slice. */
  pause(): Promise<void> | undefined {
    if (!sharesEventLoop) return undefined;
    this.#step = 0;
    return pause(this.stream?.owner);
  }

  charge(microseconds: number): void {
    this.#step += microseconds;
    if (this.#step > longestStep && sharesEventLoop) throw new StepTooLong();
  }

  /** Charges for sealing, parsing or revealing a text, which costs most at the characters that mean something. */
  chargeText(text: string): void {
    this.charge(text.length / (text.length <= shortText ? 32 : 200));
    if (text.length <= shortText || !sharesEventLoop) return;
    for (syntaxCharacter.lastIndex = 0; syntaxCharacter.test(text); ) this.charge(0.5);
  }
}
