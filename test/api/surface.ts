import { readFileSync } from "node:fs";

/** Each public thing, with what is true of it: a member with its types, a command with its flags. */
export class Surface {
  readonly #facts = new Map<string, Set<string>>();

  /** From lines of the form `name` or `name: fact | fact`. */
  static read(file: URL): Surface {
    const surface = new Surface();
    for (const line of readFileSync(file, "utf8").split(/\r?\n/).filter(Boolean)) {
      const [name = "", facts] = line.split(/: (.*)/);
      surface.add(name, ...(facts?.split(" | ") ?? []));
    }
    return surface;
  }

  add(name: string, ...facts: string[]): this {
    this.#facts.set(name, new Set([...(this.#facts.get(name) ?? []), ...facts]));
    return this;
  }

  merge(other: Surface): this {
    for (const [name, facts] of other.#facts) this.add(name, ...facts);
    return this;
  }

  /** The lines for what is here, and not in the other. */
  without(other: Surface): string[] {
    const rest = new Surface();
    for (const [name, facts] of this.#facts) {
      const others = other.#facts.get(name);
      const missing = [...facts].filter((fact) => !others?.has(fact));
      if (!others || missing.length > 0) rest.add(name, ...missing);
    }
    return rest.lines();
  }

  lines(): string[] {
    return [...this.#facts]
      .map(([name, facts]) => (facts.size ? `${name}: ${[...facts].sort().join(" | ")}` : name))
      .sort();
  }
}
