import type { Caller } from '../access/rights.ts';
import type { Registry } from '../registry/registry.ts';
import { isObject, type JsonObject } from '../registry/tool.ts';
import type { Call } from './call.ts';
import { invalidParams, notificationJson } from './jsonrpc.ts';
import { META } from './revisions.ts';

const TOOLS_CHANGED = 'notifications/tools/list_changed';

/** Tells callers that their list of tools has changed, each in the way of its era. */
export class Subscriptions {
  readonly #watchers: Set<{ caller: Caller; changed(): void }> = new Set();

  constructor(registry: Registry) {
    registry.onChange((tools) => {
      const rights = [...new Set(tools.map((tool) => tool.right))];
      for (const { caller, changed } of this.#watchers) if (rights.some((right) => caller.rights.has(right))) changed();
    });
  }

  /** For a legacy caller's standing stream. Returns the way to stop. */
  watch(caller: Caller, send: (json: string) => void): () => void {
    return this.#add(caller, () => send(notificationJson(TOOLS_CHANGED)));
  }

  /** Serves `subscriptions/listen`, until the call is stopped. */
  listen({ notifications }: JsonObject, call: Call): Promise<void> {
    if (!isObject(notifications)) throw invalidParams('subscriptions/listen needs params.notifications, an object.');
    call.exchange.holdOpen();
    call.endless = true;
    const _meta = { [META.subscriptionId]: call.id };
    const wanted = notifications.toolsListChanged === true;
    call.notify('notifications/subscriptions/acknowledged', {
      _meta,
      notifications: wanted ? { toolsListChanged: true } : {},
    });
    const stop = wanted ? this.#add(call.caller, () => call.notify(TOOLS_CHANGED, { _meta })) : undefined;
    return new Promise((resolve) => call.signal.addEventListener('abort', () => resolve(stop?.())));
  }

  #add(caller: Caller, changed: () => void): () => void {
    const watcher = { caller, changed };
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }
}
