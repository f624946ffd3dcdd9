// V8 gives a Map or a Set a new table every few changes, and the tables that it leaves still hold their entries. In a
// collection that has grown old, they keep everything that passed through it alive until a full collection. So one
// that every call enters and leaves is replaced by a young copy now and then.

const RENEWED_EVERY = 64;
/** Copying a larger one would cost more than it saves. */
const MAX_RENEWED_SIZE = 256;

/** `additions` counts all that have ever been made. */
export function isDueForRenewal(additions: number, { size }: { size: number }): boolean {
  return additions % RENEWED_EVERY === 0 && size <= MAX_RENEWED_SIZE;
}
