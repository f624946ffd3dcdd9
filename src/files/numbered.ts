/** Puts each line's number and a tab before it. */
export function numbered(text: string, firstLine: number): string {
  let line = firstLine;
  return text.replace(/[^\n]*\n|[^\n]+/g, (each) => `${line++}\t${each}`);
}
