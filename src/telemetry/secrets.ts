// Finds the secrets in a call's arguments: by the name that they stand under, by their value, and by their shape.

export const HIDDEN = '[hidden]';

const SECRET_WORDS =
  'pass(?:word|wd|phrase)|secret|token(?!s|iz)|credential|authorization|cookie|(?:api|access|private|signing|encryption|license)[_-]?key';
const SECRET_NAME = new RegExp(`${SECRET_WORDS}|(?:^|[_-])(?:auth|pass|pin|otp|jwt|bearer)$|^pwd_|\\w[_-]key$`, 'i');
const VALUE = String.raw`("(?:\\.|[^"\\])*|'[^']*|\{[^}]*|[^\s&]+)`;

/** In each, the secret is the last part of the match, which is the group if there is one. */
const SHAPES: readonly RegExp[] = [
  new RegExp(
    String.raw`(?:${SECRET_WORDS})[\w-]{0,40}\\?["']?\s{0,8}[=:]\s{0,8}(?:(?:Bearer|Basic|Token) )?${VALUE}`,
    'gi',
  ),
  // A flag, or a key of a Tcl dictionary.
  new RegExp(
    String.raw`(?:(?:--|\{|\bset )[\w-]{0,40}(?:${SECRET_WORDS})|\s(?:password|api_key|token)) {1,8}${VALUE}`,
    'gi',
  ),
  /\bCookie: ([^\n"']+)/gi,
  /\b(?:Bearer|Basic) ([\w.~+/=-]{8,})/g,
  /(?::\/\/|\s(?:-u|--user) )[^\s/:@]{0,200}:([^\s/@]{1,500}(?=@)|(?<=\s(?:-u|--user) \S{1,201})\S+)/g,
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,40}-----|$)/g,
  /\beyJ[\w-]{8,}(?:\.[\w-]*){0,4}/g,
  /\b(?:pinion_|[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza)[\w-]{20,}/g,
  /\b(?:AKIA|ASIA)[A-Z0-9]{16}/g,
];

export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** How far past the shown part a secret is looked for, so that the cut does not leave the start of one. */
const LOOK_AHEAD = 600;

/** The first characters of a text, with its secrets hidden. */
export function withoutSecrets(text: string, length: number, known: readonly string[]): string {
  const isHidden = new Uint8Array(Math.min(length, text.length));
  const searched = text.slice(0, length + LOOK_AHEAD);
  for (const shape of SHAPES) {
    for (const { 0: whole, 1: secret = whole, index } of searched.matchAll(shape)) {
      const end = index + whole.length;
      isHidden.fill(1, end - secret.length + Number(/^["'{]/.test(secret)), end);
    }
  }
  for (const secret of known) {
    const within = text.slice(0, length + secret.length);
    for (let at = within.indexOf(secret); at !== -1; at = within.indexOf(secret, at + secret.length)) {
      isHidden.fill(1, at, at + secret.length);
    }
  }
  let shown = '';
  let from = 0;
  for (let at = isHidden.indexOf(1); at !== -1; at = isHidden.indexOf(1, from)) {
    shown += text.slice(from, at) + HIDDEN;
    const end = isHidden.indexOf(0, at);
    from = end === -1 ? isHidden.length : end;
  }
  return shown + text.slice(from, isHidden.length);
}
