import type { JsonObject } from '../../base/json.ts';
import type { Caller } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import { withNotices } from '../../core/notices.ts';

/** Tells each credential, once, that the server it used has been replaced by one that remembers nothing. */
export class RestartNotice {
  /** Counts the runs that have ended. */
  #run = 0;
  readonly #serverId: string;
  /** The run that each credential believes it is calling. */
  readonly #knownRuns: Map<string, number> = new Map();
  #reason = '';

  constructor(serverId: string) {
    this.#serverId = serverId;
  }

  runEnded(reason: string): void {
    this.#run++;
    this.#reason = reason;
  }

  /** For a request that is being sent. Gives the present run if the result must go through `addTo`. */
  unannouncedTo({ id }: Caller): number | undefined {
    const known = this.#knownRuns.get(id);
    if (known === undefined) this.#knownRuns.set(id, this.#run);
    return known !== undefined && known < this.#run ? this.#run : undefined;
  }

  addTo(result: JsonObject, context: CallContext, run: number): JsonObject {
    this.#knownRuns.set(context.caller.id, run);
    const lost = 'What it held in memory is gone.';
    const notice = `The server ${this.#serverId} has started again since your last call: ${this.#reason} ${lost}`;
    context.log('warning', 'pinion', notice);
    return withNotices(result, 'pinion/restarted', [notice]);
  }
}
