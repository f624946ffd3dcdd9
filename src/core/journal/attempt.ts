// What a later attempt needs of a journal: this one's calls and values, and the earlier ones that it did not reach.
import type { ToolResult } from '../result.ts';
import type { Book, CallRecord } from './call-record.ts';
import type { Change } from './draws.ts';
import type { Attempt, EarlierCall } from './entries.ts';
import { handlerAbove, isChange } from './targets.ts';

/** The script's key is the key of the call that runs it, and a slash. */
export const isOutermost = (key: string): boolean => !/[^/]/.test(key);

/** The keys of the calls that a call or script is part of, innermost first. */
function keysAbove(key: string): string[] {
  const keys: string[] = [];
  for (let end = key.lastIndexOf('/'); end > 0; end = key.lastIndexOf('/', end - 1)) keys.push(key.slice(0, end));
  return keys;
}

/** A script that a program's handler runs may have been left out of the journal. */
const countsAsChange = ({ effect, key }: CallRecord): boolean =>
  isChange(effect) || (effect === 'delegates' && handlerAbove(key) !== undefined);

/** Gives nothing for a call that is simply made again. */
function asEarlier(record: CallRecord): EarlierCall[] {
  const { state, outcome, isInDoubt, effect } = record;
  if (state !== 'succeeded' && !isInDoubt) return [];
  const answer = isInDoubt ? 'in doubt' : ((outcome as ToolResult | undefined) ?? 'lost');
  const afterDraw = countsAsChange(record) && record.drawsBefore !== undefined ? record.lastingName : undefined;
  const { signature, shell } = record.identity;
  return [{ signature, shell, effect, afterDraw, answer, inner: [] }];
}

export function attemptOf({ records, earlier, draws }: Book): Attempt {
  const byKey = new Map<string, EarlierCall>();
  const madeAgain = new Set<string>();
  const failed = new Set(earlier?.failed);
  // What was drawn after the last change is drawn afresh.
  let keptSteps = 0;
  const changes: Change[] = [];
  const succeeded = new Set(
    [...records].flatMap((each) => (each.state === 'succeeded' ? each.identity.signature : [])),
  );
  const recordsByKey = new Map([...records].map((record) => [record.key, record]));
  const own = [...records].flatMap((record) => {
    const calls = record.recalled ?? asEarlier(record);
    const [call] = calls;
    const { key, effect } = record;
    const isLost = (effect === 'reads' || effect === 'idempotent') && call?.answer === 'lost';
    if (isLost) madeAgain.add(call.signature);
    if (countsAsChange(record) && call) keptSteps = Math.max(keptSteps, record.drawsBefore ?? 0);
    const mayChange = effect !== 'reads' && effect !== 'delegates';
    if (draws?.hasDrawn && mayChange && (isLost || !call)) for (const mark of record.marks) failed.add(mark);
    for (const above of keysAbove(key)) for (const { signature } of calls) byKey.get(above)?.inner.push(signature);
    if (call && !record.recalled) {
      byKey.set(key, call);
      const handler = recordsByKey.get(handlerAbove(key) as string);
      // A handler is answered whole if any try has succeeded, so nothing may wait for its calls to be matched.
      if (handler && succeeded.has(handler.identity.signature)) call.afterDraw = undefined;
      else if (handler?.state === 'failed' && call.afterDraw !== undefined) failed.add(handler.lastingName);
      if (call.afterDraw !== undefined) {
        call.serial = (earlier?.nextSerial ?? 0) + changes.length;
        changes.push({ key, serial: call.serial, steps: record.drawsBefore as number });
      }
    }
    return calls;
  });
  const calls = [...own, ...(earlier?.unmatched ?? [])].filter(({ signature }) => !madeAgain.has(signature));
  if (draws === undefined) return { calls };
  const scriptAt = (key: string): string | undefined => {
    if (isOutermost(key)) return '';
    const isAnswered = keysAbove(key).some((above) => !isOutermost(above) && byKey.has(above));
    return isAnswered ? undefined : recordsByKey.get(key.slice(0, -1))?.identity.signature;
  };
  const serials = new Set(calls.map(({ serial }) => serial));
  return { calls, failed: [...failed], values: draws.forResume(keptSteps, changes, serials, scriptAt) };
}
