// One edit of a text. A line end in the edit stands for whichever the file has there.
import { lineAt, sharedEnds } from '../base/positions.ts';

const SHOWN_MATCHES = 5;

const withNewlines = (text: string): string => text.replaceAll('\r\n', '\n');

/** The index in a text of a place in its `withNewlines` form. */
function indexWithReturns(text: string, index: number): number {
  let shifted = index;
  for (let at = text.indexOf('\r\n'); at !== -1 && at < shifted; at = text.indexOf('\r\n', at + 2)) shifted++;
  return shifted;
}

function whyMissing(text: string, wanted: string): string {
  const squeezed = (part: string): string => part.replace(/[ \t]+/g, '');
  const loose = squeezed(wanted).trim() === '' ? -1 : squeezed(text).indexOf(squeezed(wanted));
  if (loose !== -1) return `Line ${lineAt(squeezed(text), loose)} has it with other spaces or tabs.`;
  const firstLine = wanted.trim().split('\n', 1)[0]?.trim();
  const partial = firstLine ? text.indexOf(firstLine) : -1;
  return partial === -1
    ? 'Read the file again.'
    : `Its first line is at line ${lineAt(text, partial)}, but the rest differs.`;
}

function onlyMatch(text: string, wanted: string): number {
  const found: number[] = [];
  for (let at = text.indexOf(wanted); at !== -1 && found.length <= SHOWN_MATCHES; at = text.indexOf(wanted, at + 1))
    found.push(at);
  if (found.length === 1) return found[0] as number;
  if (found.length === 0) throw new Error(`its old_text was not found. ${whyMissing(text, wanted)}`);
  const lines = found.slice(0, SHOWN_MATCHES).map((at) => lineAt(text, at));
  const count = found.length > SHOWN_MATCHES ? `more than ${SHOWN_MATCHES}` : found.length;
  throw new Error(
    `its old_text is ambiguous: it matches ${count} times, at lines ${lines.join(', ')}. Include more of the text around it.`,
  );
}

/** Throws, to say why the old text is not there exactly once. */
export function replaceOnce(text: string, oldText: string, newText: string): string {
  if (oldText.includes('\r') && text.includes(oldText)) {
    const at = onlyMatch(text, oldText);
    return text.slice(0, at) + newText + text.slice(at + oldText.length);
  }
  const [before, after] = [withNewlines(oldText), withNewlines(newText)];
  const match = onlyMatch(withNewlines(text), before);
  // What the two have in common at either end is left alone, with its own line ends.
  const { head, tail } = sharedEnds(before, after);
  const [start, end] = [indexWithReturns(text, match + head), indexWithReturns(text, match + before.length - tail)];
  const nearestEnd = text.includes('\n', start) ? text.indexOf('\n', start) : text.lastIndexOf('\n');
  const changed = after.slice(head, after.length - tail);
  return (
    text.slice(0, start) +
    (text[nearestEnd - 1] === '\r' ? changed.replaceAll('\n', '\r\n') : changed) +
    text.slice(end)
  );
}
