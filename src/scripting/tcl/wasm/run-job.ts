import type { Job, JobResult } from '../../engine/job.ts';
import type { Stop } from '../../engine/stop.ts';
import { freshImage } from './images.ts';
import type { Interpreter, Supervisor } from './interpreter.ts';

/** Runs a job from its session's image, or in a fresh interpreter. */
export function runJob(
  interpreter: Interpreter,
  { script, variables, session }: Job,
  supervisor: Supervisor,
): JobResult {
  interpreter.restore(session?.image ?? freshImage(script));
  if (session?.image === undefined) interpreter.seed();
  try {
    const evaluation = interpreter.evaluate(script, supervisor, variables);
    if (session) evaluation.image = interpreter.snapshot(session.image);
    return evaluation;
  } catch (thrown) {
    const { reason, detail } = thrown as Stop;
    return { kind: 'stopped', reason, detail };
  }
}
