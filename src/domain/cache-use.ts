export interface CacheUse {
  hits: number;
  misses: number;
}

const unused = (): CacheUse => ({ hits: 0, misses: 0 });

/** Counted for the whole process, as its engines share most of these caches. */
export const cacheUse = { plans: unused(), assets: unused(), views: unused(), regexes: unused() };

export function countUse(cache: keyof typeof cacheUse, hit: boolean): void {
  cacheUse[cache][hit ? "hits" : "misses"]++;
}
