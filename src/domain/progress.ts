/** Told how far a long operation has come. */
export type OnProgress = (progress: { done: number; total: number }) => void;
