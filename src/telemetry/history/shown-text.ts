// What the history may hold of a text that a caller, a script or another server wrote.
import type { Call } from '../../core/call.ts';
import { isSecretField } from '../secret-names.ts';
import { spellingsOf, withoutSecrets } from '../secrets.ts';

/** A shorter value would turn up by chance. */
const SHORTEST_SECRET = 6;
const LONGEST_SECRET = 4096;
const MAX_SECRETS = 100;
const MAX_FIELDS = 1000;
const MAX_KEY_LENGTH = 100;

/** By the outermost call, since a script's error may repeat that of a call under it. */
const secretsByCall: WeakMap<Call, Set<string>> = new WeakMap();

export function shownText(text: string, length: number, known: readonly string[]): string {
  const start = withoutSecrets(text, length, spellingsOf(known)).toWellFormed().replaceAll('\0', '\ufffd');
  return text.length > length ? `${start}[${text.length - length} more characters]` : start;
}

/** The values of arguments with names such as `password`, which a tool may quote when it fails. */
export function secretArgumentsOf(call: Call): string[] {
  let outermost = call;
  while (outermost.parent) outermost = outermost.parent;
  const secrets = secretsByCall.get(outermost) ?? new Set();
  secretsByCall.set(outermost, secrets);
  const holders: object[] = [call.args, outermost.args];
  let fields = 0;
  for (const holder of holders) {
    for (const key in holder) {
      if (++fields > MAX_FIELDS) break;
      const value = holder[key as keyof object] as unknown;
      if (typeof value === 'object' && value !== null) holders.push(value);
      if (typeof value !== 'string' || value.length < SHORTEST_SECRET || value.length > LONGEST_SECRET) continue;
      if (isSecretField(key.slice(0, MAX_KEY_LENGTH), value)) secrets.add(value);
    }
  }
  for (const oldest of [...secrets].slice(0, -MAX_SECRETS)) secrets.delete(oldest);
  return [...secrets];
}
