import { waitUntil } from '../../../base/waiting.ts';
import type { Image, Job, JobResult } from '../../engine/job.ts';
import type { LiveRun, Runtime } from '../../engine/live-run.ts';
import type { Tclsh } from './tclsh.ts';

/** How long closing waits for the processes that it has killed. */
const EXIT_MS = 1000;

/**
 * Runs each job in a tclsh of its own, which a session keeps. A session's image is a script that makes its
 * variables and procs again, for when a stopped job has taken its process with it.
 */
export class NativeRuntime implements Runtime {
  readonly #program: string;
  /** The process that is in the state of each image. */
  readonly #parked: Map<Image, Tclsh> = new Map();
  /** Each process, until it has exited. */
  readonly #started: Set<Tclsh> = new Set();

  constructor(program: string) {
    this.#program = program;
  }

  get workers(): number {
    return [...this.#started].filter(({ alive }) => alive).length;
  }

  run(job: Job, live: LiveRun): Promise<JobResult> {
    return live.inWorkerTurn(false, async () => {
      const [{ Tclsh }, { runInTclsh }] = await Promise.all([import('./tclsh.ts'), import('./native-run.ts')]);
      const parked = job.session?.image && this.#unpark(job.session.image);
      const tclsh: Tclsh = parked?.alive ? parked : new Tclsh(this.#program, job, () => this.#started.delete(tclsh));
      this.#started.add(tclsh);
      const result = await new Promise<JobResult>((resolve) => runInTclsh(tclsh, job, live, resolve));
      if (result.kind !== 'stopped' && result.image && job.session) this.#parked.set(result.image, tclsh);
      else tclsh.kill();
      return result;
    });
  }

  discard(image: Image): void {
    this.#unpark(image)?.kill();
  }

  async close(): Promise<void> {
    for (const image of this.#parked.keys()) this.discard(image);
    await waitUntil(() => this.#started.size === 0, EXIT_MS);
  }

  #unpark(image: Image): Tclsh | undefined {
    const tclsh = this.#parked.get(image);
    this.#parked.delete(image);
    return tclsh;
  }
}
