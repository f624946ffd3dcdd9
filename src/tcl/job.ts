import { freshImage } from './images.ts';
import type { Evaluation, Interpreter, Watcher } from './interpreter.ts';
import type { Stop, StopReason } from './stop.ts';

export interface Job {
  script: string;
  timeoutMs: number;
}

/** How a job ended. `busy` and `starved` are the queue's: it was full, or the job's time ran out in it. */
export type Ending = Evaluation | { kind: 'stopped'; reason: StopReason | 'busy' | 'starved'; detail?: string };

/** Runs a job in a fresh interpreter. */
export function runJob(interpreter: Interpreter, job: Job, watcher: Watcher): Ending {
  interpreter.restore(freshImage(job.script));
  try {
    return interpreter.evaluate(job.script, watcher);
  } catch (thrown) {
    const { reason, detail } = thrown as Stop;
    return { kind: 'stopped', reason, detail };
  }
}
