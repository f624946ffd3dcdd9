/** What a value takes besides its text: its place in its holder, and its own header. */
const BYTES_PER_VALUE = 48;

/** Estimates the memory that parsed JSON takes. The count stops once it is past `limit`. */
export function weigh(root: unknown, limit: number): number {
  const values = [root];
  let bytes = 0;
  while (values.length > 0 && bytes <= limit) {
    const value = values.pop();
    bytes += BYTES_PER_VALUE;
    if (typeof value === 'string') bytes += 2 * value.length;
    else if (Array.isArray(value)) for (const each of value) values.push(each);
    else if (typeof value === 'object' && value !== null) {
      for (const key in value) {
        bytes += key.length;
        values.push((value as Record<string, unknown>)[key]);
      }
    }
  }
  return bytes;
}
