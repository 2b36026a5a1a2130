interface Place {
  marker: string;
  /** -1 when the marker does not occur again. */
  at: number;
}

/** Finds markers in text that comes in pieces. It holds back an end that could be the start of one. */
export class MarkerScanner {
  readonly #markers: readonly string[];
  readonly #starts: readonly string[];
  #held = "";

  constructor(markers: readonly string[]) {
    this.#markers = markers.filter((marker) => marker !== "");
    this.#starts = [...new Set(this.#markers.map((marker) => marker.charAt(0)))];
  }

  /** What is now certain, in order: plain text, and whole markers. */
  push(piece: string): { text: string; marker: boolean }[] {
    if (this.#passes(piece)) return [{ text: piece, marker: false }];
    const text = this.#held + piece;
    const parts = [];
    // Each marker's next place is kept, so that a text full of one is not searched again and again for the others.
    const places = this.#markers.map((marker) => ({ marker, at: text.indexOf(marker) }));
    let from = 0;
    for (let found = earliest(places); found; found = earliest(places)) {
      if (found.at > from) parts.push({ text: text.slice(from, found.at), marker: false });
      parts.push({ text: found.marker, marker: true });
      from = found.at + found.marker.length;
      for (const place of places) if (place.at >= 0 && place.at < from) place.at = text.indexOf(place.marker, from);
    }
    const rest = this.#hold(text.slice(from));
    if (rest) parts.push({ text: rest, marker: false });
    return parts;
  }

  /** The text that is now certain, up to the first marker. What comes `after` that is not yet scanned. */
  until(piece: string): { text: string; after?: string } {
    if (this.#passes(piece)) return { text: piece };
    const text = this.#held + piece;
    this.#held = "";
    const found = earliest(this.#markers.map((marker) => ({ marker, at: text.indexOf(marker) })));
    if (!found) return { text: this.#hold(text) };
    return { text: text.slice(0, found.at), after: text.slice(found.at + found.marker.length) };
  }

  flush(): string {
    const held = this.#held;
    this.#held = "";
    return held;
  }

  /** Most pieces hold no character that a marker starts with. */
  #passes(piece: string): boolean {
    return piece !== "" && this.#held === "" && !this.#starts.some((start) => piece.includes(start));
  }

  /** Keeps the end that could start a marker, and returns the rest. */
  #hold(text: string): string {
    const certain = Math.min(text.length, ...this.#markers.map((marker) => startOfPartial(text, marker)));
    this.#held = text.slice(certain);
    return text.slice(0, certain);
  }
}

function earliest(places: readonly Place[]): Place | undefined {
  let first: Place | undefined;
  for (const place of places) if (place.at >= 0 && (!first || place.at < first.at)) first = place;
  return first;
}

/** Where the longest beginning of `marker` at the end of `text` starts; the length of `text` if there is none. */
export function startOfPartial(text: string, marker: string): number {
  let at = text.indexOf(marker.charAt(0), text.length - marker.length + 1);
  while (at >= 0 && !marker.startsWith(text.slice(at))) at = text.indexOf(marker.charAt(0), at + 1);
  return at < 0 ? text.length : at;
}
