import type { Ending, Job } from './job.ts';
import type { TclLimits } from './limits.ts';
import type { Printed } from './printout.ts';

export interface WorkerSetup {
  module: WebAssembly.Module;
  limits: TclLimits;
  /** One shared word, which the main thread sets to stop the running job. */
  cancelled: Int32Array;
}

export type ToWorker = Job;

export type FromWorker =
  | { kind: 'printed'; printed: Printed }
  /** A `spent` worker holds memory that only its end gives back. */
  | { kind: 'ended'; printed: Printed; ending: Ending; spent: boolean };
