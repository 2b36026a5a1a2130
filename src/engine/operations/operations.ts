import type { Access } from "../access.js";

export class Operations {
  readonly access: Access;

  constructor(access: Access) {
    this.access = access;
  }
}
