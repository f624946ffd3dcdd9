// Splits names, descriptions and queries into the words that are indexed and looked up.

/** Scripts that are written without spaces between words. */
const UNSPACED = '\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Thai}';
const UNSPACED_RUN = new RegExp(`([${UNSPACED}]+)`, 'u');
const RUN = /[\p{L}\p{N}\p{M}]+/gu;
const ASCII_RUN = /[A-Za-z\d]+/g;
const NOT_ASCII = /[\u0080-\uffff]/;
const ACCENTS = /[\u0300-\u036f]/g;
/** Between the words of `readFile` and of `HTTPServer`, but not inside `URLs`. */
const CASE_CHANGE = /(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/;

const STOP_WORDS: ReadonlySet<string> = new Set(
  `a about also am an and any are as at be been being but by can could did do does for from had has have he her here him
  his how i if in into is it its just let may me might must my of on onto or our please s shall she should so some such t
  than that the their them then there these they this those to too us very via want was we were what when where whether
  which while who whom whose why will with would you your`.split(/\s+/),
);

export const isStopWord = (word: string): boolean => STOP_WORDS.has(word);

/** Overlapping pairs of characters stand in for words where no spaces mark them. */
function characterPairs(run: string): string[] {
  const characters = [...run];
  if (characters.length === 1) return characters;
  return characters.slice(1).map((character, index) => characters[index] + character);
}

function runsOf(text: string): string[] {
  if (!NOT_ASCII.test(text)) return text.match(ASCII_RUN) ?? [];
  const plain = text.normalize('NFKD').replace(ACCENTS, '').normalize('NFC');
  const runs = plain.match(RUN) ?? [];
  // `split` puts what it captured at the odd positions.
  const pieces = (run: string): string[] =>
    run.split(UNSPACED_RUN).flatMap((piece, index) => (index % 2 === 1 ? characterPairs(piece) : piece));
  return runs.flatMap(pieces).filter(Boolean);
}

/** In lower case and without accents, stop words included. `GitHub` gives `git`, `hub` and `github`. */
export function wordsOf(text: string): string[] {
  const words: string[] = [];
  for (const run of runsOf(text)) {
    const whole = run.toLowerCase();
    const parts = whole === run ? [] : run.split(CASE_CHANGE);
    if (parts.length > 1) words.push(...parts.map((part) => part.toLowerCase()));
    words.push(whole);
  }
  return words;
}

/** The same for `read_file`, `readFile` and `Read file`. */
export function joined(text: string): string {
  return runsOf(text).join('').toLowerCase();
}
