// The globals of a lorelog macro. In a script file, add: /// <reference types="lorelog/tai" />

declare namespace TAI {
  type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

  /** JSON values by key. Values are copied on the way in and out, so `set` again after a change. */
  interface Table {
    /** `undefined` for a missing key. */
    get<Value = Json>(key: string): Value | undefined;
    /** Setting `undefined` deletes the key. */
    set(key: string, value: unknown): void;
    has(key: string): boolean;
    delete(key: string): void;
    keys(): string[];
  }

  interface Block {
    type: "text" | "think";
    text: string;
  }

  /** Lives for one generation: across items, and from pre-gen to post-gen. */
  const vars: Table;

  const store: {
    /** Kept with the chat. It is the store that `{{getvar}}` reads. */
    readonly chat: Table;
  };

  /** The model's reply. It exists only in `<%% %%>` blocks. */
  const generated: {
    /** Edit, add or remove blocks, or assign a new array. */
    blocks: Block[];
    /** Holds the same array as `blocks`. */
    readonly message: { readonly content: { blocks: Block[] } };
    readonly finishReason: "stop" | "length" | "content_filter" | "cancelled" | "error";
  };

  const chat: {
    readonly id: string;
    readonly messageCount: number;
    /** The text of the newest message. */
    readonly lastMessage: string;
    readonly lastUserMessage: string;
    readonly generationType: "normal" | "regenerate" | "swipe" | "continue" | "impersonate" | "quiet";
  };

  const card: {
    /** The names of the chat's characters. */
    readonly names: string[];
  };

  /** The generation's recorded clock, in the chat's time zone. */
  const time: {
    /** 0 to 23. */
    readonly hour: number;
    readonly minute: number;
    /** Of the month, from 1. */
    readonly day: number;
    /** 1 to 12. */
    readonly month: number;
    readonly year: number;
    readonly weekday: "Monday" | "Tuesday" | "Wednesday" | "Thursday" | "Friday" | "Saturday" | "Sunday";
    /** Such as `2024-07-15T04:00:05+05:30`. */
    readonly iso: string;
  };

  const debug: {
    /** Adds a line to the generation's trace, never to the prompt or the reply. */
    log(...values: unknown[]): void;
  };
}

/** Adds to the item's output, with no separator or newline. Objects print as JSON; `null` and `undefined` as nothing. */
declare function print(...values: unknown[]): void;

/** A number from 0 up to, but not including, 1. */
declare function rand(): number;
/** One element of the list. */
declare function rand<Element>(list: readonly Element[]): Element;
/** A whole number from 0 to `max`, both included. */
declare function rand(max: number): number;
/** A whole number from `min` to `max`, both included. */
declare function rand(min: number, max: number): number;

/** The total of a roll such as `"2d6+1"`, or of one die with that many sides. */
declare function dice(roll: string | number): number;
declare function dice(count: number, sides: number): number;

/** True with probability `p` percent. Between 0 and 1, `p` is a fraction. */
declare function chance(p: number): boolean;
