/** As tclsh reads a file: no byte-order mark, and any line end is a newline. */
export function asSourced(script: string): string {
  const text = script.startsWith('\ufeff') ? script.slice(1) : script;
  return text.includes('\r') ? text.replace(/\r\n?/g, '\n') : text;
}
