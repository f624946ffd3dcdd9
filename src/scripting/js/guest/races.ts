// Tells which calls and timers have lost a race, and keeps a race from swallowing the failures of its losers.
import { FATE, HOST } from '../protocol.ts';
import { define, host, isHandled, isSettled, rootsOf, type TimerWork } from './host.ts';

/** A callback that names one of these does more than settle a promise. */
const HAS_EFFECTS = /\b(?:tools|mcp|console|globalThis|setTimeout|setInterval)\b/;

type Race = (promises: Iterable<unknown>) => Promise<unknown>;
type LoserFailed = (loser: Promise<unknown>, reason: unknown) => void;

let hasRaced = false;

export const hasLost = (call: Promise<unknown>): boolean => hasRaced && host(HOST.fate, call) !== FATE.needed;

export function fateOfTimer(timer: TimerWork): number {
  const fate = host(HOST.fate, rootsOf(timer)) as number;
  if (!HAS_EFFECTS.test(String(timer.callback))) return fate;
  if (fate === FATE.unheard) return FATE.unawaited;
  return fate === FATE.lostAlone ? FATE.lostWithWork : fate;
}

export const isLostTimeLimit = (timer: TimerWork): boolean => hasRaced && fateOfTimer(timer) === FATE.lostAlone;

/** A race counts as handling a failure only if the failure comes before the race is over. */
function watchedRace(start: Race, entrants: Iterable<unknown>, loserFailed: LoserFailed): Promise<unknown> {
  const unhandled: Promise<unknown>[] = [];
  const watch = (entrant: Promise<unknown>): void => {
    if (!isHandled(entrant)) unhandled.push(entrant);
    // The race's own handler is added later, so this one sees the race as the failure found it.
    entrant.catch((reason) => (isSettled(race) ? loserFailed(entrant, reason) : entrant.catch(() => {})));
  };
  function* watched(): Iterable<unknown> {
    for (const entrant of entrants) {
      if (entrant instanceof Promise) watch(entrant);
      yield entrant;
    }
  }
  const race = start(watched());
  for (const entrant of unhandled) host(HOST.unhandle, entrant);
  hasRaced = true;
  host(HOST.race, race);
  return race;
}

export function installRaces(loserFailed: LoserFailed): void {
  for (const name of ['race', 'any'] as const) {
    const original = Promise[name] as Race;
    define(Promise, {
      [name](this: PromiseConstructor, entrants: Iterable<unknown>): Promise<unknown> {
        return watchedRace(original.bind(this), entrants, loserFailed);
      },
    });
  }
}
