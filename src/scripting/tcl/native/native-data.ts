import { UserError } from '../../../base/user-error.ts';
import type { CallContext } from '../../../core/context.ts';
import { resultFromWorker } from '../../../core/off-thread.ts';
import { HOST_MEMORY_FACTOR } from '../../data/allowance.ts';
import type { HostAnswer } from '../../engine/job.ts';
import { QuickStep } from '../../engine/machine/quick-step.ts';
import { Stop } from '../../engine/stop.ts';
import { JsonCommands } from '../commands/json.ts';
import { answerLocally } from '../commands/local.ts';

/** Work on CSV, YAML or a hash gets as much of the main thread as in the sandbox, and otherwise a thread of its own. */
export async function answerData(words: string[], context: CallContext, memoryBytes: number): Promise<HostAnswer> {
  try {
    return answerLocally(words, new JsonCommands(), new QuickStep(0, true));
  } catch {
    const job = { file: 'tcl-data-worker.cjs', data: { words, memoryBytes }, bytes: HOST_MEMORY_FACTOR * memoryBytes };
    const answer = await resultFromWorker<HostAnswer | undefined>(job, context).catch(
      (error: NodeJS.ErrnoException) => {
        if (error.code === 'ERR_WORKER_OUT_OF_MEMORY') return undefined;
        throw new Stop(error instanceof UserError ? 'budget' : 'crash', error.message);
      },
    );
    if (answer === undefined) throw new Stop('memory');
    return answer;
  }
}
