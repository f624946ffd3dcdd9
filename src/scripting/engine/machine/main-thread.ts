// The entry of the bundle that takes steps on the main thread. It is loaded with the first script.
import type { Language } from '../job.ts';
import { inputLength, type Step, type TakenStep } from '../step.ts';
import { tapeFor } from '../tape.ts';
import { createMachine } from './create.ts';
import { loadModule } from './files.ts';
import type { Machine } from './machine.ts';
import { QUICK_BYTES, QUICK_MS, QuickStep } from './quick-step.ts';

const PERIOD_MS = 10;

/** Has one machine for each language, which all scripts share. */
export class MainThreadSteps {
  readonly #machines: Partial<Record<Language, Machine>> = {};
  /** In this period. The time is for all scripts together, so that a crowd holds nobody up either. */
  #spentMs = 0;

  /** Returns `undefined` if the step needs a worker. It has then left no trace. */
  attempt(step: Step): TakenStep | undefined {
    const { language, image } = step;
    if ((image?.byteLength ?? 0) + inputLength(step) > QUICK_BYTES) return undefined;
    this.#machines[language] ??= createMachine(language, loadModule(language, true), true);
    const machine = this.#machines[language];
    const supervisor = new QuickStep(step.outputRoom, this.#spentMs < QUICK_MS, tapeFor(step.cue));
    const outcome = machine.take(step, supervisor);
    this.#spend(supervisor.spentMs);
    if (outcome.kind === 'stopped' && outcome.reason !== 'exit') return undefined;
    // A first step's image is its session's, which may yet be needed.
    if (image && !step.program) machine.memory.spare = image.buffer;
    if (outcome.kind === 'waiting') outcome.image = machine.park();
    return { printed: supervisor.printout.take(), outcome };
  }

  #spend(ms: number): void {
    if (ms > 0 && this.#spentMs === 0) {
      setTimeout(() => {
        this.#spentMs = 0;
      }, PERIOD_MS).unref();
    }
    this.#spentMs += ms;
  }
}
