import type { CallContext, ToolResult } from '../registry/tool.ts';
import { loadModule } from './images.ts';
import { Interpreter } from './interpreter.ts';
import { type Job, runJob } from './job.ts';
import { Library } from './library.ts';
import type { TclLimits } from './limits.ts';
import type { Printed } from './printout.ts';
import { QuickAttempt } from './quick-attempt.ts';
import { report } from './report.ts';
import type { WorkerPool } from './worker-pool.ts';

/** Hosts that restart their own timeout on progress then keep waiting for a silent script. */
const HEARTBEAT_MS = 1000;

function logStderr({ stderr }: Printed, context: CallContext): void {
  if (stderr !== '') context.log('info', 'tcl', stderr.replace(/\n$/, ''));
}

/** Runs scripts in WebAssembly: on the main thread if they are quick, and otherwise in a worker. */
export class Sandbox {
  readonly #limits: TclLimits;
  readonly #module: WebAssembly.Module = loadModule();
  readonly #interpreter: Interpreter = new Interpreter(this.#module, new Library());
  #pool: Promise<WorkerPool> | undefined;

  constructor(limits: TclLimits) {
    this.#limits = limits;
  }

  run(job: Job, context: CallContext): ToolResult | Promise<ToolResult> {
    const attempt = new QuickAttempt(this.#limits);
    const ending = runJob(this.#interpreter, job, attempt);
    // Nothing has left the sandbox yet, so a script that ran out of room here can start again.
    if (ending.kind === 'stopped' && ending.reason !== 'exit') return this.#runInWorker(job, context);
    const printed = attempt.printout.take();
    logStderr(printed, context);
    return report(printed.all, ending, job, this.#limits);
  }

  async #runInWorker(job: Job, context: CallContext): Promise<ToolResult> {
    this.#pool ??= import('./worker-pool.ts').then(({ WorkerPool }) => new WorkerPool(this.#module, this.#limits));
    let all = '';
    let reports = 0;
    const heartbeat = setInterval(() => context.progress(++reports), HEARTBEAT_MS);
    const printed = (part: Printed): void => {
      if (part.all === '') return;
      all += part.all;
      context.progress(++reports, part.all);
      logStderr(part, context);
    };
    try {
      const ending = await (await this.#pool).run(job, { signal: context.signal, printed });
      return report(all, ending, job, this.#limits);
    } finally {
      clearInterval(heartbeat);
    }
  }
}
