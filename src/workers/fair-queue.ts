/** A line for each owner. Owners take turns, so a long line delays only its own owner. */
export class FairQueue<Task extends { owner: string }> {
  readonly #lines = new Map<string, Task[]>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  add(task: Task, end: "back" | "front"): void {
    const line = this.#lines.get(task.owner) ?? [];
    if (end === "back") line.push(task);
    else line.unshift(task);
    this.#lines.set(task.owner, line);
    this.#size++;
  }

  /** The next task of the owner with the lowest rank; an infinite rank is passed over. */
  take(rankOf: (owner: string) => number): Task | undefined {
    let best: Task[] | undefined;
    let bestRank = Number.POSITIVE_INFINITY;
    for (const [owner, line] of this.#lines) {
      const rank = rankOf(owner);
      if (rank < bestRank) [best, bestRank] = [line, rank];
      if (rank === 0) break;
    }
    const task = best?.shift();
    if (!best || !task) return undefined;
    this.#size--;
    this.#lines.delete(task.owner);
    if (best.length > 0) this.#lines.set(task.owner, best);
    return task;
  }

  /** Removes the newest task of the longest line. Among equals, the newcomer's gives way. */
  shed(newcomer: string): Task | undefined {
    let longest = this.#lines.get(newcomer) ?? [];
    for (const line of this.#lines.values()) if (line.length > longest.length) longest = line;
    const task = longest.pop();
    if (!task) return undefined;
    this.#size--;
    if (longest.length === 0) this.#lines.delete(task.owner);
    return task;
  }

  clear(): Task[] {
    const tasks = [...this.#lines.values()].flat();
    this.#lines.clear();
    this.#size = 0;
    return tasks;
  }
}
