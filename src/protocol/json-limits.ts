// Parsing 16 MB of brackets would take a second and half a gigabyte, so a large message's shape is checked first.

export const MAX_DEPTH = 1000;
export const MAX_VALUES = 1_000_000;
/** A smaller message is cheap to parse, whatever it holds. */
export const CHECKED_FROM_BYTES: number = 64 * 1024;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** The index of the quote that ends the string opened at `start`. It is past the end if there is none. */
function closingQuote(bytes: Uint8Array, start: number): number {
  let at = start + 1;
  while (at < bytes.length && bytes[at] !== QUOTE) {
    if (bytes[at] === BACKSLASH) at++;
    at++;
  }
  return at;
}

/** Whether JSON is nested too deeply or holds too many values, without parsing it. */
export function exceedsJsonLimits(bytes: Uint8Array): boolean {
  let depth = 0;
  let values = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      at = closingQuote(bytes, at);
    } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
      depth--;
    } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      depth++;
      values++;
      if (depth > MAX_DEPTH || values > MAX_VALUES) return true;
    } else if (byte === COMMA) {
      values++;
      if (values > MAX_VALUES) return true;
    }
  }
  return false;
}
