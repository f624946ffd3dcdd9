// Parsing 16 MB of brackets would take a second and half a gigabyte, so large JSON is measured first.

const MAX_DEPTH = 1000;
export const MAX_VALUES = 1_000_000;
export const JSON_LIMITS = `may hold ${MAX_VALUES} values, nested ${MAX_DEPTH} deep. Send bulky data as a string.`;

/** Smaller JSON is not measured, but taken to be as costly as it could be. */
const MEASURED_FROM_LENGTH = 4 * 1024;
/** Smaller JSON is cheap to parse, whatever it holds. */
const LIMITED_FROM_LENGTH = 64 * 1024;
/** What V8 takes for an empty object, and for the slot that holds it. */
const BYTES_PER_VALUE = 72;
/** A string that runs on for this long is searched natively for its end. */
const LONG_STRING_LENGTH = 256;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

/** The index of the quote that ends the string opened at `start`. It is past the end if there is none. */
function closingQuote(json: string, start: number): number {
  const { length } = json;
  let at = start + 1;
  let lastQuote = start;
  while (at < length && json.charCodeAt(at) !== QUOTE) {
    if (at - lastQuote > LONG_STRING_LENGTH) {
      lastQuote = json.indexOf('"', at);
      if (lastQuote === -1) return length;
      // Goes on from the backslashes before that quote, which decide whether it is escaped.
      const from = at;
      at = lastQuote;
      while (at > from && json.charCodeAt(at - 1) === BACKSLASH) at--;
    } else if (json.charCodeAt(at) === BACKSLASH) {
      if (json.charCodeAt(at + 1) === QUOTE) lastQuote = at + 1;
      at += 2;
    } else at++;
  }
  return at;
}

/** Counts the values without parsing them. It stops once they are too many or too deep, and then gives `Infinity`. */
function countValues(json: string, maxValues: number, maxDepth: number): number {
  const { length } = json;
  let depth = 0;
  let values = 0;
  for (let at = 0; at < length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) {
      at = closingQuote(json, at);
    } else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) {
      depth--;
    } else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
      depth++;
      values++;
      if (depth > maxDepth || values > maxValues) return Infinity;
    } else if (code === COMMA) {
      values++;
      if (values > maxValues) return Infinity;
    }
  }
  return values;
}

/** About how much memory the JSON takes once it is parsed and in use. Past the limits, that is `Infinity`. */
export function parsedSize(json: string): number {
  const { length } = json;
  if (length < MEASURED_FROM_LENGTH) return (length * BYTES_PER_VALUE) / 3;
  const maxDepth = length < LIMITED_FROM_LENGTH ? Infinity : MAX_DEPTH;
  // A character may take two bytes, or be copied once on its way to a worker or a child.
  return 2 * length + BYTES_PER_VALUE * countValues(json, MAX_VALUES, maxDepth);
}

/** The part of that which is not text, however many values there are. */
export function sizeOfValues(json: string): number {
  return BYTES_PER_VALUE * countValues(json, Infinity, Infinity);
}
