import type { Answer, Job, JobResult } from '../../engine/job.ts';
import type { TclLimits } from '../../engine/limits.ts';
import type { Printed } from '../../engine/printout.ts';

/** The shared word in which the main thread wakes a worker: this bit stops the job, and the next counts answers. */
export const CANCELLED = 1;
export const ANSWERED = 2;

export interface WorkerSetup {
  module: WebAssembly.Module;
  limits: TclLimits;
  wakeSignal: Int32Array;
}

export type ToWorker = { kind: 'job'; job: Job } | { kind: 'answer'; answer: Answer };

export interface Ended {
  kind: 'ended';
  printed: Printed;
  result: JobResult;
  /** The main thread could not have run the job. */
  slow: boolean;
  /** The worker holds memory that only its end gives back. */
  shouldReplace: boolean;
}

export type FromWorker =
  { kind: 'printed'; printed: Printed } | { kind: 'ask'; printed: Printed; words: string[] } | Ended;
