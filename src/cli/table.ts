/** Replaces control characters with spaces, so that untrusted text can neither drive the terminal nor turn a line round. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]+/gu, ' ');
}

/** Lays rows out in aligned columns. */
export function table(rows: string[][], indent: string = ''): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const line = (row: string[]): string =>
    row.map((cell, column) => printable(cell).padEnd(widths[column] ?? 0)).join('  ');
  return rows.map((row) => indent + line(row).trimEnd()).join('\n');
}
