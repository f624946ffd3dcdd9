// Parsing 16 MB of brackets would take a second and half a gigabyte, so large JSON is measured first.

const MAX_DEPTH = 1000;
export const MAX_VALUES = 1_000_000;
export const JSON_LIMITS = `may hold ${MAX_VALUES} values, nested ${MAX_DEPTH} deep. Send bulky data as a string.`;

/** Smaller JSON is not measured, but taken to be as costly as it could be. */
const MEASURED_FROM_BYTES = 4 * 1024;
/** Smaller JSON is cheap to parse, whatever it holds. */
const LIMITED_FROM_BYTES = 64 * 1024;
/** What V8 takes for an empty object, and for the slot that holds it. */
const BYTES_PER_VALUE = 72;
/** A string that runs on for this long is searched natively for its end. */
const LONG_STRING_BYTES = 256;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** The index of the quote that ends the string opened at `start`. It is past the end if there is none. */
function closingQuote(bytes: Buffer, start: number): number {
  let at = start + 1;
  let lastQuote = start;
  while (at < bytes.length && bytes[at] !== QUOTE) {
    if (at - lastQuote > LONG_STRING_BYTES) {
      lastQuote = bytes.indexOf(QUOTE, at);
      if (lastQuote === -1) return bytes.length;
      // Goes on from the backslashes before that quote, which decide whether it is escaped.
      const from = at;
      at = lastQuote;
      while (at > from && bytes[at - 1] === BACKSLASH) at--;
    } else if (bytes[at] === BACKSLASH) {
      if (bytes[at + 1] === QUOTE) lastQuote = at + 1;
      at += 2;
    } else at++;
  }
  return at;
}

/** Counts the values without parsing them. It stops once they are too many or too deep, and then gives `Infinity`. */
function countValues(bytes: Buffer): number {
  const maxDepth = bytes.length < LIMITED_FROM_BYTES ? Infinity : MAX_DEPTH;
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
      if (depth > maxDepth || values > MAX_VALUES) return Infinity;
    } else if (byte === COMMA) {
      values++;
      if (values > MAX_VALUES) return Infinity;
    }
  }
  return values;
}

/** About how much memory the JSON takes once it is parsed and in use. Past the limits, that is `Infinity`. */
export function parsedSize(json: Uint8Array | ArrayBuffer): number {
  const length = json.byteLength;
  if (length < MEASURED_FROM_BYTES) return (length * BYTES_PER_VALUE) / 3;
  const bytes = json instanceof Uint8Array ? Buffer.from(json.buffer, json.byteOffset, length) : Buffer.from(json);
  // A character may take two bytes, or be copied once on its way to a worker or a child.
  return 2 * length + BYTES_PER_VALUE * countValues(bytes);
}
