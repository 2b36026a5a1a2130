import type { Access } from "../access.js";

export class Stacks {
  readonly access: Access;

  constructor(access: Access) {
    this.access = access;
  }
}
