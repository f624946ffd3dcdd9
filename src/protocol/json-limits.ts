// Parsed, 16 MB of brackets would take a second and half a gigabyte, so the shape of a large message is checked first.

export const MAX_DEPTH = 1000;
export const MAX_VALUES = 1_000_000;
/** Whatever a smaller message holds is cheap. */
export const CHECKED_FROM_BYTES: number = 64 * 1024;

const [QUOTE, BACKSLASH, COMMA, OPEN_BRACE, CLOSE_BRACE] = [0x22, 0x5c, 0x2c, 0x7b, 0x7d] as const;
/** With this bit set, a bracket is a brace. */
const AS_BRACE = 0x20;

export function exceedsJsonLimits(bytes: Uint8Array): boolean {
  let [depth, values] = [0, 0];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if ((byte | AS_BRACE) === CLOSE_BRACE) depth--;
    else if ((byte | AS_BRACE) === OPEN_BRACE && ++depth > MAX_DEPTH) return true;
    else if ((byte === COMMA || (byte | AS_BRACE) === OPEN_BRACE) && ++values > MAX_VALUES) return true;
  }
  return false;
}
