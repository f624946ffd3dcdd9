import type { Caller } from '../../core/caller.ts';
import type { RunService } from '../service.ts';
import type { Schedule } from './format.ts';

/** Instances may differ in their shell roots, and in the rights that are on. Which is quickest must not decide a tick. */
export function isFirstChoice({ place, credential }: Schedule, runs: RunService, { rights }: Caller): boolean {
  return runs.isHere(place) && credential.rights.every((right) => rights.has(right));
}
