import { sharedNow, storeAhead } from '../../base/clock.ts';
import type { Delivery, Drawn, Readings, StepEntry } from '../../core/journal/entries.ts';
import type { Journal } from '../../core/journal.ts';
import type { HostAnswer, Job } from './job.ts';
import type { RequestId } from './step.ts';
import type { Cue } from './tape.ts';

type Source = Pick<Job, 'language' | 'program'>;

/**
 * The steps of one script of a stored run. Those that the journal has are played back, and the rest are recorded. Where
 * Tcl blocks for an answer, the work before and after it count as two steps.
 */
export class StepRecorder {
  readonly #journal: Journal;
  readonly #key: string;
  /** The recorded steps that have yet to be taken again, with the next one last. */
  readonly #past: StepEntry[];
  /** Until the first step has ended. */
  #source: Source | undefined;
  #deliveries: Delivery[] = [];
  /** The requests whose answers follow from the results of their calls. */
  readonly #derivable: Set<RequestId> = new Set();

  /** A saved tool goes on with the text that it began with, so the job may be changed. */
  constructor(journal: Journal, key: string, job: Job) {
    this.#journal = journal;
    this.#key = key;
    const steps = journal.takeSteps(key);
    const recorded = steps[0]?.program as Source | undefined;
    if (recorded) {
      // JSON has null for a variable without a value.
      const variables = recorded.program.variables?.map(([name, value]) => [name, value ?? undefined] as const);
      job.language = recorded.language;
      job.program = { ...recorded.program, variables };
    }
    this.#past = steps.reverse();
    // A script tool's own script is among the arguments of its call.
    if (job.program.variables) this.#source = { language: job.language, program: job.program };
  }

  /** The answers that the next step got, if it has been taken before. */
  get pastAnswers(): Delivery[] | undefined {
    return this.#past.at(-1)?.answers;
  }

  noteDerivable(request: RequestId): void {
    this.#derivable.add(request);
  }

  begin(answers: readonly (readonly [RequestId, HostAnswer])[]): Cue {
    this.#deliveries = answers.map(([request, answer]) =>
      this.#derivable.delete(request) && !answer.failed ? [request] : [request, answer],
    );
    return { past: this.#past.at(-1)?.readings, aheadMs: storeAhead() };
  }

  /** Returns how long ago the step first ended. */
  end(readings: Readings, draws: Drawn | undefined): number {
    const replayed = this.#past.pop();
    const program = this.#source;
    this.#source = undefined;
    if (replayed) return sharedNow() - replayed.readings.at;
    const drawn = draws && this.#journal.noteDrawn(this.#key, draws);
    this.#journal.log?.append({ type: 'step', key: this.#key, program, answers: this.#deliveries, readings, drawn });
    return 0;
  }
}
