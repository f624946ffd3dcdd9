// Hides the secrets in a text: those whose value is known, and those that have the shape of one.
import { secretsByShape } from './secret-shapes.ts';

export const HIDDEN = '[hidden]';

/** How far past the shown part a secret is looked for, so that the cut does not leave the start of one. */
const LOOK_AHEAD = 600;

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Each value as it is, as it stands in JSON, and as it stands in JSON that is quoted in a script. */
export const spellingsOf = (known: readonly string[]): string[] => [
  ...new Set(known.flatMap((secret) => [secret, escaped(secret), escaped(escaped(secret))])),
];

/** The first characters of a text, with its secrets hidden. */
export function withoutSecrets(text: string, length: number, known: readonly string[]): string {
  const isHidden = new Uint8Array(Math.min(length, text.length));
  const searched = text.slice(0, length + LOOK_AHEAD);
  for (const [start, end] of secretsByShape(searched)) isHidden.fill(1, start, end);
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
