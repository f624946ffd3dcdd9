// Finds what looks like a secret in a text. The text may be a command or a script, so no find includes an operator.
//
// Where hiding a secret could hide a command, showing the command wins. So these are not found:
// - a secret that looks like plain text, follows a short flag such as `-p`, or is a known value in another encoding;
// - the rest of a secret from an operator on, or after a space if it has no quotes: `password=[hidden]&ter2`;
// - a value that reads as code: `password= word`, `password=word(…`, `tokens = ["…"]`;
// - a YAML block, other than a first line of one word;
// - a password in a URL that starts with digits and `/`, which reads as a port.
// A caller who sets out to can still hide a word, as with `password=reboot; $password`, but not the operators round it.
import { isSecretNameInText, onlyLooksSecret } from './secret-names.ts';

type Span = readonly [start: number, end: number];

/** What may start a command in a shell, Tcl or JavaScript. Quotes make none of it safe: they may be closing ones. */
const OPERATOR = String.raw`[\n\r;&|<>()[\x60]|\$[({]|\\[nr\n\r]`;
const FIRST_OPERATOR = new RegExp(OPERATOR);
/** A quote or a closing bracket counts only in the middle of a word. */
const WORD = String.raw`(?!["'])(?:(?!${OPERATOR}|\\["'])[^\s"'}\]]|["'}\]](?=\w))+`;
/** The edges tell a string from the stretch between two strings, as in `"password=" file "x"`. */
const between = (quote: string, character: string): string =>
  String.raw`${quote}(?!\s)((?:${character})+)(?<!\s)${quote}(?![\w"'$])`;
const QUOTED = [
  between('"', String.raw`\\.|[^"\\\n]`),
  between("'", String.raw`[^'\n]`),
  between(String.raw`\\"`, String.raw`[^"\n]`),
  String.raw`\\?["'](${WORD})`,
].join('|');
/** The name of a function that is called is no secret. */
const VALUE = String.raw`${QUOTED}|(?![\w.]+\()(${WORD})`;
const BRACED = String.raw`\{([^{}\n]+)\}`;
const GAP = String.raw`(?:[ \t]|\\\r?\n){1,80}`;
const NAME_END = String.raw`(?:\\?["']\]?)?`;
const TYPE = String.raw`(?:&(?:'static )?|Optional\[|Secret)?(?:[Ss]tr(?:ing)?|bytes)[\]?]?(?: \| \w{1,9})?`;

/** Words that follow "token" or "password" in a sentence, where they say what went wrong. */
const SENTENCE_WORDS =
  'is|was|has|for|and|or|not|must|does|cannot|expired|required|missing|invalid|incorrect|revoked|rejected|provided|' +
  'format|authentication|endpoint|refresh|create|rotate|revoke|belongs';
/** Nor is any short word a token, though it may be a password. */
const PROSE = String.raw`(?:(?<=\s(?:password|token)) (?:${SENTENCE_WORDS})|(?<=\stoken) [a-z]{1,5})[.,:;]?(?:\s|$)`;
/** The same after `token: `, `Basic ` or `Bearer `, as in "Invalid token: expired". Only a whole, unquoted word counts. */
const PROSE_VALUE = new RegExp(
  String.raw`(?<=(?::|\bBasic|\bBearer) )(?:${SENTENCE_WORDS}|the|no|none|null|undefined|empty|unknown|wrong|bad|` +
    String.raw`too|failed|malformed|unauthorized|authorization|credentials|signature)[.,:;]?(?:\s|$|\\?["'](?!\w))`,
  'iy',
);

/** What may follow a secret's name; the first that fits counts. The group that matched is the value. */
const AFTER_NAME: readonly RegExp[] = [
  `(?:: ?| )${TYPE} ?= ?(?:${QUOTED})`,
  String.raw`${NAME_END}[ \t]{0,40}(?::=|=>|===?)[ \t]{0,40}(?:${QUOTED})`,
  // A shell runs the word after `password= `, so a space must be on both sides or on neither.
  String.raw`${NAME_END}(?:[ \t]{1,40}:?=(?!=)[ \t]{0,40}|:=[ \t]{0,40}|=(?:\\\r?\n)?)(?:${VALUE})`,
  String.raw`${NAME_END}[ \t]{0,8}:(?!=)[ \t]{0,40}(?:(?:Bearer|Basic|Token) )?(?:${BRACED}|${VALUE})`,
  // YAML, with the name at the start of a line and the value alone on the next.
  String.raw`(?<=(?:^|\n)[ -]{0,40}"?\w[\w-]{0,80})"?:(?: [|>][+-]?)? ?\r?\n {1,40}(?:${VALUE})(?<!:)(?=,?\r?(?:\n|$))`,
  String.raw`(?<=<[\w:-]{1,80})>([^<\n]+)</[\w:-]{1,80}>`,
  // A flag, or a variable or a key in Tcl.
  String.raw`(?<=(?:--|\{|\bset )[\w-]{1,80}|\s(?:password|api_key|token))(?<!-stdin|-file)(?!${PROSE})${GAP}(?!:?=)(?:${BRACED}|${VALUE})`,
].map((form) => new RegExp(form, 'dy'));

const LONGEST_NAME = 40;

const BASE64 = '[A-Za-z0-9+/]';
const KEY_GAP = String.raw`(?:\s|\\[rn]){1,40}`;
/** A full line of a key, or the short one that ends it. */
const KEY_LINE = new RegExp(
  String.raw`(?<!\\)${BASE64}{32,}=*|(?<=${BASE64}{32}${KEY_GAP})${BASE64}{1,31}=*(?=${KEY_GAP}(?:-----END|=))`,
  'g',
);

/** The secret is the group if there is one, or else the match. With `parts`, it is only those parts of that. */
const SHAPES: readonly { shape: RegExp; parts?: RegExp }[] = [
  {
    shape: /\bCookie: ((?:[\w.-]+=[^\s;]*(?:; ?)?)+)/dgi,
    parts: new RegExp(`(?<==)(?:${WORD}|"${WORD}")`, 'g'),
  },
  { shape: /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[\s\S]*?(?:-----END |$)/dg, parts: KEY_LINE },
  { shape: /\b(?:Bearer|Basic) ([\w.~+/=-]{8,})/dg },
  // Up to the last `@` before the path. Digits and a slash are a port.
  { shape: /:\/\/[^\s/:[]{0,200}:(?!\d+\/)([^\s"@]{0,500}(?:@[^\s"/?]{0,200})?)@/dg },
  { shape: new RegExp(String.raw`\s(?:-u|--user)${GAP}[^\s/:]{0,200}:(?:${VALUE})`, 'dg') },
  { shape: /\/sign-in\/link\/[^\s/]{1,200}\/\w{32}\/([\w-]+)/dg },
  { shape: /\beyJ[\w-]{8,}(?:\.[\w-]*){0,4}/dg },
  { shape: /\b(?:pinion_|[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza)[\w-]{20,}/dg },
  { shape: /\b(?:AKIA|ASIA)[A-Z0-9]{16}/dg },
];

function secretOf(match: RegExpExecArray): Span {
  return match.indices?.findLast((span) => span !== undefined) ?? [match.index, match.index + match[0].length];
}

function beforeOperator(text: string, [start, end]: Span): Span {
  const at = text.slice(start, end).search(FIRST_OPERATOR);
  return [start, at === -1 ? end : start + at];
}

function isProse(text: string, [start, end]: Span): boolean {
  PROSE_VALUE.lastIndex = start;
  return PROSE_VALUE.test(text) && PROSE_VALUE.lastIndex >= end;
}

function valueAfter(text: string, at: number): Span | undefined {
  for (const form of AFTER_NAME) {
    form.lastIndex = at;
    const match = form.exec(text);
    if (match) return beforeOperator(text, secretOf(match));
  }
  return undefined;
}

function* namedSecrets(text: string): Generator<Span> {
  const names = /[\w-]+/g;
  for (let name = names.exec(text); name; name = names.exec(text)) {
    const span = isSecretNameInText(name[0]) ? valueAfter(text, names.lastIndex) : undefined;
    if (!span) continue;
    if (!onlyLooksSecret(name[0], text.slice(...span)) && !isProse(text, span)) yield span;
    // A value's end may be the next name. Reading no more than that again keeps the time linear.
    names.lastIndex = Math.max(span[0], span[1] - LONGEST_NAME);
  }
}

export function* secretsByShape(text: string): Generator<Span> {
  yield* namedSecrets(text);
  for (const { shape, parts } of SHAPES) {
    for (const match of text.matchAll(shape)) {
      const [start, end] = secretOf(match);
      if (isProse(text, [start, end])) continue;
      if (!parts) yield beforeOperator(text, [start, end]);
      else {
        for (const { 0: part, index } of text.slice(start, end).matchAll(parts)) {
          yield [start + index, start + index + part.length];
        }
      }
    }
  }
}
