// The mcp:: commands.

import type { JsonObject } from '../../../base/json.ts';
import { andThen, type MaybePromise } from '../../../base/waiting.ts';
import type { Hold } from '../../../core/budget.ts';
import type { Tool } from '../../../core/tool.ts';
import type { ScriptCalls } from '../../engine/calls.ts';
import type { HostAnswer } from '../../engine/job.ts';
import { MAX_CALLS_AT_ONCE } from '../../engine/limits.ts';
import { countCalls } from '../../engine/remarks.ts';
import { formatList, inPairs, parseList } from './lists.ts';
import { lookUp, present } from './look-ups.ts';
import { withoutStandIn } from './media.ts';
import { dictToArguments, valueCounter, wrongArguments } from './values.ts';

/** A result is held as itself, as part of the answer, and as the copy that goes to the worker. */
const COPIES_OF_RESULT = 3;

type Call = [name: string, given: string];

function call([name, given]: Call, asJson: boolean, calls: ScriptCalls, hold: Hold): MaybePromise<string> {
  const readArguments = ({ inputSchema }: Tool): JsonObject => {
    const args = asJson ? calls.parseArguments(given, hold) : dictToArguments(given, inputSchema, hold);
    if (args) return withoutStandIn(args, calls);
    throw new Error(`The arguments of ${name} must be ${asJson ? 'a JSON object' : 'a dict; for JSON, use -json'}.`);
  };
  return calls.call(name, readArguments, (result) => present(result, asJson, calls), given);
}

/** How many of a request's calls had begun before a restart. */
function begunBefore(length: number, { place: { journal, key }, request }: ScriptCalls): number {
  let count = journal.log ? length : 0;
  while (count > 1 && !journal.find(`${key}${request.id}.${count - 1}`)) count--;
  return count;
}

/**
 * After a failure no more calls start, but those in flight finish, since they may be changing something. With
 * `-settled` a failure is only that call's outcome.
 */
async function parallel(list: Call[], options: string[], calls: ScriptCalls, hold: Hold): Promise<string> {
  const { memoryBytes } = calls.limits;
  const { context } = calls;
  const isSettled = options.includes('-settled');
  const elements: string[] = [];
  const queued = list.map(([name]) => name).reverse();
  // A replay hears of a failure at once, and must still account for the calls that were under way then.
  const begun = begunBefore(list.length, calls);
  // The journal of a request that has been answered has its remarks too.
  const audience = calls.request.replay ? undefined : calls;
  let gathered = 0;
  let failure: Error | undefined;
  const outcomeOf = async (each: Call): Promise<[status: string, text: string]> => {
    const ownHold = context.openHold();
    try {
      return ['ok', await call(each, options.includes('-json'), calls, ownHold)];
    } catch (error) {
      if (isSettled) return ['error', (error as Error).message];
      throw error;
    } finally {
      ownHold.release();
    }
  };
  const gather = (index: number, [status, text]: [string, string]): void => {
    gathered += text.length;
    if (gathered > memoryBytes) {
      const limit = `the script's memory limit of ${memoryBytes / 2 ** 20} MB`;
      calls.stop(`The results together are past ${limit}. Make fewer calls at once, or raise --tcl-memory-mb.`);
    }
    hold.take(COPIES_OF_RESULT * text.length);
    elements[index] = context.measure(() => formatList([isSettled ? formatList([status, text]) : text]));
  };
  const isStopped = (): boolean => context.isCancelled || calls.family.stopped !== undefined;
  const lane = async (): Promise<void> => {
    for (;;) {
      // Quick tools answer on the spot, and other callers must get their turn between them.
      await context.yield();
      const index = list.length - queued.length;
      const name = isStopped() || (failure && index >= begun) ? undefined : queued.pop();
      if (name === undefined) return;
      try {
        gather(index, await outcomeOf(list[index] as Call));
      } catch (error) {
        const message = `Call ${index + 1} of ${list.length} (${name}) failed: ${(error as Error).message}`;
        if (failure) audience?.remark(`In mcp::parallel, a further call of ${name} failed.`);
        else if (!isStopped()) failure = Object.assign(new Error(message), { fields: (error as HostAnswer).fields });
      }
    }
  };
  calls.queued = queued;
  await Promise.all(Array.from({ length: Math.min(MAX_CALLS_AT_ONCE, list.length) }, lane));
  // The script may catch the failure, and then nothing else would tell of the rest.
  if (failure && queued.length > 0) {
    const neverMade = queued.splice(0);
    audience?.remark(`Never made, after a failure in mcp::parallel: ${countCalls(neverMade)}.`);
  }
  if (failure) throw failure;
  return elements.join(' ');
}

function textFor([, verb = '', ...words]: string[], calls: ScriptCalls, hold: Hold): MaybePromise<string> {
  if (verb === 'tools') return andThen(calls.toolNames(), formatList);
  if (verb === 'call') {
    const asJson = words[0] === '-json';
    const [name, given = '', ...rest] = asJson ? words.slice(1) : words;
    if (name === undefined || rest.length > 0) throw wrongArguments('mcp::call ?-json? name ?arguments?');
    return call([name, given], asJson, calls, hold);
  }
  if (verb !== 'parallel') return lookUp(verb, words, calls, hold);
  const options = words.slice(0, -1);
  const isWellFormed = words.length > 0 && options.every((option) => option === '-json' || option === '-settled');
  const list = isWellFormed ? parseList(words.at(-1) as string, valueCounter(hold)) : undefined;
  if (list === undefined || list.length % 2 !== 0) {
    throw wrongArguments('mcp::parallel ?-json? ?-settled? {name arguments ...}');
  }
  return parallel(inPairs(list), options, calls, hold);
}

export function answerTcl(words: string[], calls: ScriptCalls, hold: Hold): MaybePromise<HostAnswer> {
  return andThen(textFor(words, calls, hold), (text) => ({ failed: false, text }));
}
