/** V8's own search takes quadratic time for a longer pattern that nearly matches in many places. */
const MAX_NATIVE_LENGTH = 200;

/** For each prefix of the pattern, the length of the longest shorter prefix that is also its suffix. */
function overlapsOf(pattern: string): Int32Array {
  const overlaps = new Int32Array(pattern.length);
  let length = 0;
  for (let at = 1; at < pattern.length; at++) {
    while (length > 0 && pattern.charCodeAt(at) !== pattern.charCodeAt(length)) length = overlaps[length - 1] as number;
    if (pattern.charCodeAt(at) === pattern.charCodeAt(length)) length++;
    overlaps[at] = length;
  }
  return overlaps;
}

/** Like `text.indexOf(pattern, from)`, but always in linear time (Knuth, Morris and Pratt). */
export function find(text: string, pattern: string, from: number = 0): number {
  const first = text.indexOf(pattern.slice(0, MAX_NATIVE_LENGTH), from);
  if (first === -1 || pattern.length <= MAX_NATIVE_LENGTH) return first;
  const overlaps = overlapsOf(pattern);
  let matched = 0;
  for (let at = first; at < text.length; at++) {
    const code = text.charCodeAt(at);
    while (matched > 0 && code !== pattern.charCodeAt(matched)) matched = overlaps[matched - 1] as number;
    if (code === pattern.charCodeAt(matched)) matched++;
    if (matched === pattern.length) return at + 1 - matched;
  }
  return -1;
}
