import type { Access } from "../access.js";

export class Layers {
  readonly access: Access;

  constructor(access: Access) {
    this.access = access;
  }
}
