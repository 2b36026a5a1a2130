export interface SearchOptions {
  search?: object;
}

/** One engine's way to the web. */
export class Web {
  readonly options: SearchOptions;

  constructor(options: SearchOptions) {
    this.options = options;
  }

  async close(): Promise<void> {}
}
