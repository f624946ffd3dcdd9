import type { AsyncLocalStorage } from 'node:async_hooks';
import type { JsonObject } from '../../base/json.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import { Account } from '../../core/budget.ts';
import { Caller, Owner } from '../../core/caller.ts';
import { CallContext } from '../../core/context.ts';
import type { CallRecord } from '../../core/journal/call-record.ts';
import type { ToolResult } from '../../core/result.ts';
import type { ToolContext } from '../api.ts';

export type CallIn = (context: CallContext, name: string, args?: JsonObject) => Promise<ToolResult>;

/** Work for the same caller, under the same call in the audit log and the trace, that goes on when that call has ended. */
function detachedFrom({ caller, nesting, call, span }: CallContext): CallContext {
  return Object.assign(new CallContext(caller, undefined, { nesting }, call), { span });
}

/** Gives the work for one call its place in the journal, so that `resume` knows it even if the handler fails. */
function recorded(work: CallContext, handler: CallContext): CallContext {
  work.journal = (handler.journal as CallRecord | undefined)?.recordInner();
  return work;
}

/**
 * The handler that set off the running code. All instances share the storage, since a handler of one may call another,
 * even after its own has closed. The storage slows every promise, so it is made when the first handler runs.
 */
let running: AsyncLocalStorage<{ calls: HandlerCalls; context: CallContext }> | undefined;

/** Runs the handlers of a program's own tools, and keeps the calls that they make within their callers' rights. */
export class HandlerCalls {
  readonly #localCaller: Caller;
  readonly #callIn: CallIn;
  /** What the callers of other instances have here, by their owners there. */
  readonly #guests: WeakMap<Owner, { account: Account; owner: Owner }> = new WeakMap();

  constructor(localCaller: Caller, callIn: CallIn) {
    this.#localCaller = localCaller;
    this.#callIn = callIn;
  }

  /** The context for a `pinion.call` that is made now. */
  currentContext(): CallContext {
    const handler = running?.getStore();
    if (handler === undefined) return new CallContext(this.#localCaller);
    if (handler.calls === this) return recorded(detachedFrom(handler.context), handler.context);
    const { caller, nesting } = handler.context;
    return new CallContext(this.#asGuest(caller), undefined, { nesting });
  }

  run(context: CallContext, handler: (context: ToolContext) => MaybePromise<ToolResult>): MaybePromise<ToolResult> {
    running ??= new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)();
    const storage = running;
    const current = { calls: this, context };
    let isRunning = true;
    let controller: AbortController | undefined;
    const forHandler: ToolContext = {
      caller: { id: context.caller.id },
      get signal(): AbortSignal {
        if (controller === undefined) {
          controller = new AbortController();
          // A listener to the signal is the handler's code too, but would run as whoever cancels.
          context.onCancel(() => storage.run(current, () => controller?.abort()));
        }
        return controller.signal;
      },
      progress: context.progress.bind(context),
      log: context.log.bind(context),
      call: (name: string, args?: JsonObject): Promise<ToolResult> => {
        const work = recorded(isRunning ? context.child() : detachedFrom(context), context);
        return this.#callIn(work, name, args).finally(() => work.cancel());
      },
    };
    const finish = (): void => {
      isRunning = false;
    };
    let result: MaybePromise<ToolResult> | undefined;
    try {
      result = storage.run(current, handler, forHandler);
      return result;
    } finally {
      if (result instanceof Promise) result.then(finish, finish);
      else finish();
    }
  }

  /** Another instance's caller, with only the rights that it has there and that are on here. */
  #asGuest({ id, rights, tools, whyNotAdmin, owner: home }: Caller): Caller {
    const local = this.#localCaller;
    let guest = this.#guests.get(home);
    if (guest === undefined) {
      const owner = new Owner(home.lineage, home.origin);
      for (const parent of [home, local.owner]) owner.onEnd(parent.onEnd(() => owner.end()));
      guest = { account: new Account(local.account.budget, id), owner };
      this.#guests.set(home, guest);
    }
    const shared = [...rights].filter((right) => local.rights.has(right));
    return new Caller(guest.account, shared, { tools, whyNotAdmin, owner: guest.owner });
  }
}
