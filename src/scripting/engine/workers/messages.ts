import type { Drawn, Readings } from '../../../core/journal/entries.ts';
import type { HostAnswer } from '../job.ts';
import type { ScriptLimits } from '../limits.ts';
import type { Printed } from '../printout.ts';
import { inputLength, type Step, type StepOutcome } from '../step.ts';
import type { Cue } from '../tape.ts';

/** The shared word in which the main thread wakes a worker: two bits stop the step, and the rest count answers. */
export const CANCELLED = 1;
export const EXPIRED = 2;
export const ANSWERED = 4;

export interface WorkerSetup {
  /** Whether the thread has a low priority all its life. */
  isLow: boolean;
  limits: ScriptLimits;
  wakeSignal: Int32Array;
}

/** What a worker holds before its first step, with a heap that has grown to `COVERED_HEAP_BYTES`. */
export const NEW_WORKER_BYTES: number = 10 * 2 ** 20;
export const COVERED_HEAP_BYTES: number = 2 * 2 ** 20;

/** What a step holds from its start: its text here and in the worker, and its image both as it is and restored. */
export function startingBytes(step: Step): number {
  return 4 * inputLength(step) + 2 * (step.image?.byteLength ?? 0);
}

/** A step comes with its language's module, in case the worker has no machine for it yet. */
export type ToWorker =
  | { kind: 'step'; step: Step; timeoutMs: number; module: WebAssembly.Module | undefined; isExtra: boolean }
  | { kind: 'park' }
  | { kind: 'answer'; answer: HostAnswer; timeoutMs: number; cue?: Cue };

/** What a worker says of itself after a step. */
export interface WorkerState {
  /** The main thread could not have taken the step. */
  slow: boolean;
  /** For a script that waits and is still in the worker: how long it is worth keeping there. */
  stayMs: number;
  /** False if the worker holds memory that only its end gives back. */
  usable: boolean;
  /** What its machines hold now, and keep for the next script. */
  heapBytes: number;
  /** What the script has left in the thread's own heap. */
  hostBytes: number;
}

/** `reserve` asks for memory beyond what a new worker and the step's start hold. Like `ask`, it gets an answer. */
export type FromWorker =
  | { kind: 'printed'; printed: Printed }
  | { kind: 'ask'; printed: Printed; words: string[]; readings: Readings | undefined; draws: Drawn | undefined }
  | { kind: 'reserve'; printed: Printed; bytes: number }
  | { kind: 'ended'; printed: Printed; outcome: StepOutcome; state: WorkerState; sleptMs: number };
