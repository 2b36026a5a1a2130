/** bryc's public-domain cyrb53 with seed 0, by which SillyTavern's timers find their entries. */
export function cyrb53(text: string): number {
  let low = 0xdeadbeef;
  let high = 0x41c6ce57;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    low = Math.imul(low ^ unit, 2654435761);
    high = Math.imul(high ^ unit, 1597334677);
  }
  low = mix(low, high);
  high = mix(high, low);
  return 2 ** 32 * (high & 0x1fffff) + (low >>> 0);
}

function mix(own: number, other: number): number {
  return Math.imul(own ^ (own >>> 16), 2246822507) ^ Math.imul(other ^ (other >>> 13), 3266489909);
}
