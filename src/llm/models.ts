import type { Model } from "./model.js";
import { scriptedModel } from "./scripted-model.js";

export interface ModelOptions {
  /** What `chat.generate()` calls. */
  model?: Model;
}

const placeholderReply = "(This is the scripted model. Pass a model to openEngine to get real replies.)";

/** The models that one engine can call. */
export class Models {
  readonly #default: Model;

  constructor(options: ModelOptions) {
    this.#default = options.model ?? scriptedModel([placeholderReply]);
  }

  /** `owner` is absent for the administrator. */
  get(name?: string, _owner?: string): Model {
    if (name === undefined) return this.#default;
    throw new Error(`There is no connection "${name}".`);
  }
}
