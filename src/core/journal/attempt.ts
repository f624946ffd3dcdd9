// What a later attempt needs of a journal: this one's calls and values, and the earlier ones that it did not reach.
import type { ToolResult } from '../result.ts';
import type { Book, CallRecord } from './call-record.ts';
import type { Attempt, EarlierCall } from './entries.ts';
import { isChange } from './targets.ts';

/** The script's key is the key of the call that runs it, and a slash. */
export const isOutermost = (key: string): boolean => !/[^/]/.test(key);

/** The keys of the calls that a call or script is part of, innermost first. */
function keysAbove(key: string): string[] {
  const keys: string[] = [];
  for (let end = key.lastIndexOf('/'); end > 0; end = key.lastIndexOf('/', end - 1)) keys.push(key.slice(0, end));
  return keys;
}

/** Gives nothing for a call that is simply made again. */
function asEarlier(record: CallRecord): EarlierCall[] {
  const { state, outcome, isInDoubt, effect } = record;
  if (state !== 'succeeded' && !isInDoubt) return [];
  const answer = isInDoubt ? 'in doubt' : ((outcome as ToolResult | undefined) ?? 'lost');
  const afterDraw = isChange(effect) && record.drawsBefore !== undefined ? record.lastingName : undefined;
  const { signature, shell } = record.identity;
  return [{ signature, shell, effect, afterDraw, answer, inner: [] }];
}

export function attemptOf({ records, earlier, draws }: Book): Attempt {
  const byKey = new Map<string, EarlierCall>();
  const madeAgain = new Set<string>();
  const failed = new Set(earlier?.failed);
  // What was drawn after the last change is drawn afresh.
  let keptSteps = 0;
  const own = [...records].flatMap((record) => {
    const calls = record.recalled ?? asEarlier(record);
    const [call] = calls;
    const { key, effect } = record;
    const isLost = (effect === 'reads' || effect === 'idempotent') && call?.answer === 'lost';
    if (isLost) madeAgain.add(call.signature);
    if (isChange(effect) && call) keptSteps = Math.max(keptSteps, record.drawsBefore ?? 0);
    const mayChange = effect !== 'reads' && effect !== 'delegates';
    if (draws?.hasDrawn && mayChange && (isLost || !call)) for (const mark of record.marks) failed.add(mark);
    for (const above of keysAbove(key)) for (const { signature } of calls) byKey.get(above)?.inner.push(signature);
    if (call && !record.recalled) byKey.set(key, call);
    return calls;
  });
  const calls = [...own, ...(earlier?.unmatched ?? [])].filter(({ signature }) => !madeAgain.has(signature));
  if (draws === undefined) return { calls };
  const callers = new Map([...records].map((record) => [`${record.key}/`, record]));
  const scriptAt = (key: string): string | undefined => {
    if (isOutermost(key)) return '';
    const isAnswered = keysAbove(key).some((above) => !isOutermost(above) && byKey.has(above));
    return isAnswered ? undefined : callers.get(key)?.identity.signature;
  };
  return { calls, failed: [...failed], values: draws.forResume(keptSteps, scriptAt) };
}
