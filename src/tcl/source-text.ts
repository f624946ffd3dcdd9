/** As tclsh reads a file: no byte-order mark, and any line end is a newline. */
export function asSourced(script: string): string {
  return script.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
}
