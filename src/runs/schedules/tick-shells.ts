import { Caller, type Owner } from '../../core/caller.ts';

/** As under cron, each tick has shells of its own: it must not begin wherever an agent or the last tick has gone. */
export class TickShells {
  /** By run. A run keeps its shells while it sleeps. */
  readonly #owners: Map<string, Owner> = new Map();

  callerFor(run: string, { account, rights, tools, owner, whyNotAdmin }: Caller): Caller {
    const known = this.#owners.get(run);
    const shellOwner = known && !known.ended ? known : owner.child(run);
    this.#owners.set(run, shellOwner);
    return new Caller(account, rights, { tools, owner, whyNotAdmin, shellOwner });
  }

  end(run: string): void {
    this.#owners.get(run)?.end();
    this.#owners.delete(run);
  }
}
