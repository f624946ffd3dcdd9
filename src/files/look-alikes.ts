// Text that differs only in how it looks: quotes, dashes, spaces and Unicode forms. A model often types the plain one.
import { lineAt } from '../base/positions.ts';
import { find } from './find.ts';

export const NOT_ASCII: RegExp = /[^\0-\x7f]/u;
const MAX_QUOTED_LENGTH = 500;
const PLAIN_FORMS: [RegExp, string][] = [
  [/[\u00b4\u02b9\u02bb\u02bc\u2018-\u201b\u2032\u2039\u203a]/g, "'"],
  [/[\u00ab\u00bb\u02ba\u201c-\u201f\u2033]/g, '"'],
  [/[\p{Pd}\u2212]/gu, '-'],
  [/\p{Zs}/gu, ' '],
  [/\p{Default_Ignorable_Code_Point}/gu, ''],
];

/** A long text is folded in pieces, as `replace` holds some 50 bytes for each match. None parts a letter from its marks. */
const PIECE = /.{1,4096}[\p{M}\u1160-\u11ff]*/gsu;

function foldedPiece(piece: string): string {
  return PLAIN_FORMS.reduce((sofar, [forms, plain]) => sofar.replace(forms, plain), piece).normalize('NFKC');
}

/** The same for all texts that look alike. Line ends stay. */
export const folded = (text: string): string => (NOT_ASCII.test(text) ? text.replace(PIECE, foldedPiece) : text);

export const withoutBlanks = (text: string): string =>
  text.replace(PIECE, (piece) => folded(piece).replace(/[ \t]+/g, ''));

/** A JSON string with all but ASCII escaped, so that the difference shows and can be copied. */
export function spelledOut(text: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const json = JSON.stringify(text.slice(0, MAX_QUOTED_LENGTH)).replace(/[\x7f-\uffff]/g, escaped);
  return text.length > MAX_QUOTED_LENGTH ? `${json}…` : json;
}

/** The length of the longest start of a piece that is this long once folded. */
function unfoldedLength(piece: string, length: number): number {
  let [least, most] = [0, piece.length];
  while (least < most) {
    const middle = Math.ceil((least + most) / 2);
    if (foldedPiece(piece.slice(0, middle)).length <= length) least = middle;
    else most = middle - 1;
  }
  return least;
}

/** Converts an index in the folded text to one in the text. */
function unfoldedIndex(text: string, index: number): number {
  let left = index;
  for (const { 0: piece, index: start } of text.matchAll(PIECE)) {
    const { length } = foldedPiece(piece);
    if (left < length) return start + unfoldedLength(piece, left);
    left -= length;
  }
  return text.length;
}

/** Names the first place where the text has what looks like `wanted`. */
export function lookAlikeIn(text: string, wanted: string): string | undefined {
  const [plain, plainWanted] = [folded(text), folded(wanted)];
  const at = plainWanted === '' ? -1 : find(plain, plainWanted);
  if (at === -1) return undefined;
  const written = text.slice(unfoldedIndex(text, at), unfoldedIndex(text, at + plainWanted.length));
  return `Line ${lineAt(plain, at)} has it with other quotes, dashes, spaces or Unicode forms: ${spelledOut(written)}.`;
}
