import type { Access } from "./access.js";

export class Tokens {
  readonly access: Access;

  constructor(access: Access) {
    this.access = access;
  }
}
