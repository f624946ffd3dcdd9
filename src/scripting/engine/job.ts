// What a runtime is given, and what it gives back.
import type { Printed } from './printout.ts';
import type { StopReason } from './stop.ts';

/** All that a runtime needs to take a session up again. */
export type Image = Uint8Array;

/** Global variables to set. One without a value is unset. */
export type Variables = readonly (readonly [name: string, value: string | undefined])[];

export interface Job {
  script: string;
  timeoutMs: number;
  variables: Variables | undefined;
  /** A session's job starts from its image, if it has one yet, and ends with a new one. */
  session: { image: Image | undefined } | undefined;
  /** The native runtime gives a trusted job the full interpreter. */
  trusted: boolean;
}

export type Evaluation =
  | { kind: 'value'; value: string; image?: Image }
  | { kind: 'error'; message: string; trace: string; line: number; image?: Image };

/** How a job ended. `busy` and `starved` are the queue's: it was full, or the job's time ran out in it. */
export type JobResult = Evaluation | { kind: 'stopped'; reason: StopReason | 'busy' | 'starved'; detail?: string };

/** The host's answer to a script's request. A failed one becomes a Tcl error. */
export interface Answer {
  failed: boolean;
  text: string;
}

/** Who waits for a job that takes time. */
export interface JobListener {
  readonly signal: AbortSignal;
  printed(printed: Printed): void;
  /** Makes sure that this much memory is taken for the job, in all. Returns false if there is no room. */
  reserve(bytes: number): boolean;
  /** For the `mcp::` commands. */
  ask(words: string[]): Promise<Answer>;
}

/** Remembers of one script that it is no use trying it on the main thread. */
export interface PlacementHint {
  slow: boolean;
}

export interface Runtime {
  /** Its threads or processes, busy or not. */
  readonly workers: number;
  /** Runs a job on the spot, if it is quick and asks for nothing. Otherwise it leaves no trace. */
  attempt(job: Job): { printed: Printed; result: JobResult } | undefined;
  run(job: Job, listener: JobListener, hint: PlacementHint | undefined): Promise<JobResult>;
  /** No job will start from this image. */
  discard(image: Image): void;
  /** Stops its workers. The jobs have been cancelled by then. */
  close(): Promise<void>;
}
