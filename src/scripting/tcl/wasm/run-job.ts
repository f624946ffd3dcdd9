import type { Ending, Job } from '../../engine/job.ts';
import type { Stop } from '../../engine/stop.ts';
import { freshImage } from './images.ts';
import type { Interpreter, Watcher } from './interpreter.ts';

/** Runs a job from its session's image, or in a fresh interpreter. */
export function runJob(interpreter: Interpreter, { script, variables, session }: Job, watcher: Watcher): Ending {
  interpreter.restore(session?.image ?? freshImage(script));
  if (session?.image === undefined) interpreter.seed();
  try {
    const evaluation = interpreter.evaluate(script, watcher, variables);
    if (session) evaluation.image = interpreter.snapshot(session.image);
    return evaluation;
  } catch (thrown) {
    const { reason, detail } = thrown as Stop;
    return { kind: 'stopped', reason, detail };
  }
}
