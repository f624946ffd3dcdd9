/** Others' text must not reach a terminal as control codes. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, ' ');
}

export function table(rows: string[][], indent: string = ''): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]): string =>
    row.map((cell, column) => printable(cell).padEnd(widths[column] ?? 0)).join('  ');
  return rows.map((row) => indent + line(row).trimEnd()).join('\n');
}
