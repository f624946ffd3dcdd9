import { setMaxListeners } from 'node:events';
import { Lease } from '../../core/budget.ts';
import type { CallContext } from '../../core/context.ts';
import { nestedIn } from '../../core/context.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { failedAnswer } from '../tcl/commands/answer.ts';
import { McpCommands } from '../tcl/commands/mcp.ts';
import type { Answer, JobListener } from './job.ts';
import type { TclLimits } from './limits.ts';
import type { Printed } from './printout.ts';

/** Hosts that restart their own timeout on progress then keep waiting for a silent script. */
const HEARTBEAT_MS = 1000;

export function logStderr({ stderr }: Printed, context: CallContext): void {
  if (stderr !== '') context.log('info', 'tcl', stderr.replace(/\n$/, ''));
}

/** Stands between a script that takes time and its caller: passes its output on, and makes its calls. */
export class LiveRun implements JobListener {
  allPrinted = '';
  /** Why the last `reserve` failed. */
  refusal: string | undefined;
  readonly #memory: Lease;
  readonly #output: Lease;
  readonly #context: CallContext;
  readonly #commands: McpCommands;
  /** The context of the calls that the script makes. */
  readonly #calls: CallContext;
  readonly #heartbeat: NodeJS.Timeout;
  #reports = 0;

  constructor(pipeline: Pipeline, limits: TclLimits, context: CallContext, deadline: number) {
    this.#context = context;
    this.#memory = new Lease(context.caller.account);
    this.#output = new Lease(context.caller.account);
    this.#calls = context.child({ nesting: nestedIn(context, deadline, limits.memoryBytes) });
    // Each of the calls that run side by side may listen to it.
    setMaxListeners(0, this.#calls.signal);
    this.#commands = new McpCommands(pipeline, limits, this.#calls);
    this.#heartbeat = setInterval(() => context.progress(++this.#reports), HEARTBEAT_MS);
  }

  get signal(): AbortSignal {
    return this.#context.signal;
  }

  printed(part: Printed): void {
    if (part.all === '') return;
    this.allPrinted += part.all;
    // Output is bounded by its own limit, and cannot be refused once it is here.
    this.#output.resize(2 * this.allPrinted.length);
    this.#context.progress(++this.#reports, part.all);
    logStderr(part, this.#context);
  }

  reserve(bytes: number): boolean {
    if (this.#memory.tryGrowTo(bytes)) return true;
    this.refusal = this.#memory.account.refusal(bytes - this.#memory.bytes).message;
    return false;
  }

  ask(words: string[]): Promise<Answer> {
    return this.#commands.answer(words).then((text) => ({ failed: false, text }), failedAnswer);
  }

  /** However the script ended, the calls that it still waits for are cancelled. */
  close(): void {
    clearInterval(this.#heartbeat);
    this.#calls.cancel();
    this.#memory.release();
    this.#output.release();
  }
}
