// The commands that only compute, and so are answered in the script's own thread.
import type { Guard } from '../../data/allowance.ts';
import { useData } from '../../data/use-data.ts';
import type { HostAnswer } from '../../engine/job.ts';
import { Stop } from '../../engine/stop.ts';
import type { JsonCommands } from './json.ts';
import { PACKAGE_SERVICES } from './packages.ts';

/** The first word of a request. ../wasm/platform/embed.c has the same names. */
export const isLocal = ([service]: string[]): boolean => service === 'JSON' || service === 'DATA';

export function answerLocally([service, verb = '', ...words]: string[], json: JsonCommands, guard: Guard): HostAnswer {
  try {
    const text = service === 'JSON' ? json.answer(verb, words, guard) : useData(guard, verb, words, PACKAGE_SERVICES);
    return { failed: false, text };
  } catch (error) {
    if (error instanceof Stop) throw error;
    return { failed: true, text: (error as Error).message };
  }
}
