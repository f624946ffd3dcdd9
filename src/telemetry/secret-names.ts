// Tells from a name whether the value under it is a secret.

const WORDS =
  /pass(?:word|wd|phrase)|secret|token(?!s|iz)|credential|authorization|cookie|(?:api|access|private|signing|encryption|license)[_-]?key|\w[_-]pass$|(?:^|[_-])pwd$/i;
/** In a text these are mostly something else, as in `primary_key=True`. */
const FIELD_WORDS = /(?:^|[_-])(?:auth|pass|pin|otp|jwt|bearer)$|^pwd_|\w[_-]key$/i;
const TOKENS = /tokens$/i;
const COUNT = /^\d[\d_]*,?$/;

export const isSecretNameInText = (name: string): boolean => WORDS.test(name) || TOKENS.test(name);

/** The shell's folder, or a count such as `max_tokens`. */
export function onlyLooksSecret(name: string, value: unknown): boolean {
  if (name === 'PWD') return typeof value === 'string' && /^[/$~.]/.test(value);
  if (!TOKENS.test(name) || WORDS.test(name)) return false;
  return typeof value === 'string' ? COUNT.test(value) : typeof value !== 'object' || value === null;
}

/** For a field, an item after a flag, or an environment variable. */
export const isSecretField = (name: string, value: unknown): boolean =>
  (isSecretNameInText(name) || FIELD_WORDS.test(name)) && !onlyLooksSecret(name, value);
