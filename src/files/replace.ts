// Replaces one piece of a text. A line end in the edit matches both LF and CRLF, and the file keeps its own kind.
import { lineAt, sharedEnds } from '../base/positions.ts';
import { find } from './find.ts';
import { lookAlikeIn, NOT_ASCII, withoutBlanks } from './look-alikes.ts';

const SHOWN_MATCHES = 5;

const toLf = (text: string): string => text.replaceAll('\r\n', '\n');

/** Converts an index in `toLf(text)` to the matching index in `text`. */
function originalIndex(text: string, index: number): number {
  let shifted = index;
  for (let at = text.indexOf('\r\n'); at !== -1 && at < shifted; at = text.indexOf('\r\n', at + 2)) shifted++;
  return shifted;
}

/** A hint about the nearest thing to `wanted` that the text has. */
function whyMissing(text: string, wanted: string): string {
  const lookAlike = lookAlikeIn(text, wanted);
  if (lookAlike) return lookAlike;
  const [bare, bareWanted] = [withoutBlanks(text), withoutBlanks(wanted)];
  const loose = bareWanted.trim() === '' ? -1 : find(bare, bareWanted);
  if (loose !== -1) return `Line ${lineAt(bare, loose)} has it with other spaces or tabs.`;
  const firstLine = wanted.trim().split('\n', 1)[0]?.trim();
  const partial = firstLine ? find(text, firstLine) : -1;
  return partial === -1
    ? 'Read the file again.'
    : `Its first line is at line ${lineAt(text, partial)}, but the rest differs.`;
}

/** Names a place that `replaceEvery` leaves, though it looks like those that it replaces. */
export function missedByEvery(text: string, oldText: string): string | undefined {
  const [plain, wanted] = [toLf(text), toLf(oldText)];
  if (!NOT_ASCII.test(plain) && !NOT_ASCII.test(wanted)) return undefined;
  // Each exact match is blanked out, but for its line ends.
  const blank = wanted.replace(/[^\n]+/g, '\0');
  return blank === wanted ? undefined : lookAlikeIn(replaceEvery(plain, wanted, blank, Infinity), wanted);
}

function onlyMatch(text: string, wanted: string): number {
  const found: number[] = [];
  let match = find(text, wanted);
  while (match !== -1 && found.length <= SHOWN_MATCHES) {
    found.push(match);
    match = find(text, wanted, match + 1);
  }
  if (found.length === 1) return found[0] as number;
  if (found.length === 0) throw new Error(`its old_text was not found. ${whyMissing(text, wanted)}`);
  const lines = found.slice(0, SHOWN_MATCHES).map((at) => lineAt(text, at));
  const count = found.length > SHOWN_MATCHES ? `more than ${SHOWN_MATCHES}` : found.length;
  throw new Error(
    `its old_text is ambiguous: it matches ${count} times, at lines ${lines.join(', ')}. Include more of the text around it, or set replace_all.`,
  );
}

/** Throws, with the reason, if `oldText` does not occur, or the result would be longer than `maxLength`. */
export function replaceEvery(text: string, oldText: string, newText: string, maxLength: number): string {
  const plain = toLf(text);
  const before = toLf(oldText);
  const after = toLf(newText);
  const afterWithCrlf = after.replaceAll('\n', '\r\n');
  let match = find(plain, before);
  if (match === -1) throw new Error(`its old_text was not found. ${whyMissing(plain, before)}`);
  let result = '';
  let copied = 0;
  let position = 0;
  let plainPosition = 0;
  let newline = text.indexOf('\n');
  const advanceTo = (index: number): number => {
    for (; plainPosition < index; plainPosition++) position += text.startsWith('\r\n', position) ? 2 : 1;
    return position;
  };
  while (match !== -1) {
    const start = advanceTo(match);
    if (newline !== -1 && newline < start) newline = text.indexOf('\n', start);
    const usesCrlf = newline === -1 ? plain.length < text.length : text[newline - 1] === '\r';
    result += text.slice(copied, start) + (usesCrlf ? afterWithCrlf : after);
    copied = advanceTo(match + before.length);
    if (result.length > maxLength) throw new Error('it would make the file too large. Use sed in the shell.');
    match = find(plain, before, match + before.length);
  }
  return result + text.slice(copied);
}

/** Throws, with the reason, unless `oldText` occurs exactly once. */
export function replaceOnce(text: string, oldText: string, newText: string): string {
  if (oldText.includes('\r') && find(text, oldText) !== -1) {
    const at = onlyMatch(text, oldText);
    return text.slice(0, at) + newText + text.slice(at + oldText.length);
  }
  const before = toLf(oldText);
  const after = toLf(newText);
  const match = onlyMatch(toLf(text), before);
  // What the two have in common at either end is left alone, with its own line ends.
  const { head, tail } = sharedEnds(before, after);
  const start = originalIndex(text, match + head);
  const end = originalIndex(text, match + before.length - tail);
  const nearestNewline = text.includes('\n', start) ? text.indexOf('\n', start) : text.lastIndexOf('\n');
  const usesCrlf = text[nearestNewline - 1] === '\r';
  const changed = after.slice(head, after.length - tail);
  const inserted = usesCrlf ? changed.replaceAll('\n', '\r\n') : changed;
  return text.slice(0, start) + inserted + text.slice(end);
}
