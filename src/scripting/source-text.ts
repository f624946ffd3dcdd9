// The texts that go into a script: its source, and values.
import { stringifyExact } from '../base/exact-json.ts';

const RETURN = 0x0d;
const NEWLINE = 0x0a;

/** On millions of short lines, `replace` would hold the main thread twenty times as long. */
function withNewlines(text: string): string {
  const bytes = Buffer.from(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === RETURN && bytes[at + 1] === NEWLINE) at++;
    bytes[length++] = byte === RETURN ? NEWLINE : byte;
  }
  return bytes.toString('utf8', 0, length);
}

/** As tclsh reads a file: no byte-order mark, and any line end is a newline. */
export function asSourced(script: string): string {
  const text = script.startsWith('\ufeff') ? script.slice(1) : script;
  return text.includes('\r') ? withNewlines(text) : text;
}

/** Models often send a script inside a markdown fence. Its lines keep their numbers. */
export function withoutFence(script: string): string {
  if (!script.includes('```') && !script.includes('~~~')) return script;
  const [opening, space = '', fence = ''] =
    /^(\s*)(`{3,}|~{3,})(?: *[\w+#-]*(?: +[\w-]+=".*)? *\n)?/.exec(script) ?? [];
  if (opening === undefined) return script;
  const body = script.slice(opening.length).trimEnd();
  const gap = opening.endsWith('\n') ? `${space}\n` : space;
  return body.endsWith(fence) ? gap + body.slice(0, -fence.length) : script;
}

export function asJsonText(value: unknown): string {
  return typeof value === 'string' ? value : stringifyExact(value);
}
