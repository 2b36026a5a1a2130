/** Finds markers in text that comes in pieces. It holds back an end that could be the start of one. */
export class MarkerScanner {
  readonly #markers: readonly string[];
  #held = "";

  constructor(markers: readonly string[]) {
    this.#markers = markers.filter((marker) => marker !== "");
  }

  /** What is now certain, in order: plain text, and whole markers. */
  *push(piece: string): Generator<{ text: string; marker: boolean }> {
    let text = this.#held + piece;
    this.#held = "";
    for (let found = this.#first(text); found; found = this.#first(text)) {
      if (found.at > 0) yield { text: text.slice(0, found.at), marker: false };
      yield { text: found.marker, marker: true };
      text = text.slice(found.at + found.marker.length);
    }
    const certain = Math.min(text.length, ...this.#markers.map((marker) => startOfPartial(text, marker)));
    this.#held = text.slice(certain);
    if (certain > 0) yield { text: text.slice(0, certain), marker: false };
  }

  flush(): string {
    const held = this.#held;
    this.#held = "";
    return held;
  }

  #first(text: string): { at: number; marker: string } | undefined {
    const found = this.#markers.map((marker) => ({ at: text.indexOf(marker), marker })).filter(({ at }) => at >= 0);
    return found.sort((a, b) => a.at - b.at)[0];
  }
}

function startOfPartial(text: string, marker: string): number {
  let at = text.indexOf(marker.charAt(0), text.length - marker.length + 1);
  while (at >= 0 && !marker.startsWith(text.slice(at))) at = text.indexOf(marker.charAt(0), at + 1);
  return at < 0 ? text.length : at;
}
