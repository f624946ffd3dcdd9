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

/** What a worker holds before its first job, with an interpreter that has grown to `COVERED_HEAP_BYTES`. */
export const NEW_WORKER_BYTES: number = 10 * 2 ** 20;
export const COVERED_HEAP_BYTES: number = 2 * 2 ** 20;

/** What a job holds from its start: its text here and in the worker, and its session's image restored and saved. */
export function startingBytes({ script, variables = [], session }: Job): number {
  const length = variables.reduce((sum, [, value = '']) => sum + value.length, script.length);
  return 4 * length + 2 * (session?.image?.length ?? 0);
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
  /** What its interpreter holds now, and keeps for the next job. */
  heapBytes: number;
}

/** `reserve` asks for memory beyond what a new worker and the job's start hold. Like `ask`, it gets an answer. */
export type FromWorker =
  | { kind: 'printed'; printed: Printed }
  | { kind: 'ask'; printed: Printed; words: string[] }
  | { kind: 'reserve'; printed: Printed; bytes: number }
  | Ended;
