import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import { type Caller, mayCall } from '../core/caller.ts';
import type { Registry } from '../core/registry.ts';
import type { ResourceProvider } from '../core/resources.ts';
import { invalidParams, notificationJson } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { META } from './revisions.ts';

export const RESOURCE_UPDATED = 'notifications/resources/updated';
export const MAX_SUBSCRIPTIONS = 1000;

const KINDS = ['tools', 'prompts', 'resources'] as const;

type Kind = (typeof KINDS)[number];

const changeOf = (kind: Kind): string => `notifications/${kind}/list_changed`;

/** Tells callers that a list or a resource has changed, each in the way of its era. */
export class Subscriptions {
  readonly #library: ResourceProvider | undefined;
  readonly #watchers: Set<{ caller: Caller; changed(kind: Kind): void }> = new Set();

  constructor(registry: Registry, library: ResourceProvider | undefined) {
    this.#library = library;
    registry.onChange((tools) => {
      for (const { caller, changed } of this.#watchers)
        if (tools.some((tool) => mayCall(caller, tool))) changed('tools');
    });
    library?.onChange((kind) => {
      for (const { caller, changed } of this.#watchers) if (caller.rights.has('gateway')) changed(kind);
    });
  }

  /** For a legacy caller's standing stream. Returns the way to stop. */
  watch(caller: Caller, send: (json: string) => void): () => void {
    return this.#add(caller, (kind) => send(notificationJson(changeOf(kind))));
  }

  /** Serves `subscriptions/listen`, until the call is stopped. */
  listen({ notifications }: JsonObject, call: RpcRequest): Promise<void> {
    if (!isObject(notifications)) throw invalidParams('subscriptions/listen needs params.notifications, an object.');
    call.exchange.holdOpen();
    call.endless = true;
    const _meta = { [META.subscriptionId]: call.id };
    const kinds = KINDS.filter(
      (kind) => notifications[`${kind}ListChanged`] === true && (kind === 'tools' || this.#library),
    );
    const resources = this.#subscribe(notifications.resourceSubscriptions, call, _meta);
    call.notify('notifications/subscriptions/acknowledged', {
      _meta,
      notifications: {
        ...Object.fromEntries(kinds.map((kind) => [`${kind}ListChanged`, true])),
        resourceSubscriptions: resources.size > 0 ? [...resources.keys()] : undefined,
      },
    });
    const stopWatching = this.#add(
      call.caller,
      (kind) => kinds.includes(kind) && call.notify(changeOf(kind), { _meta }),
    );
    return new Promise((resolve) => {
      call.onStop = (): void => {
        for (const stop of [stopWatching, ...resources.values()]) stop();
        resolve();
      };
    });
  }

  /** The way to stop, for each URI that is accepted. */
  #subscribe(uris: unknown, call: RpcRequest, _meta: JsonObject): Map<string, () => void> {
    const stops = new Map<string, () => void>();
    if (!this.#library || !Array.isArray(uris) || !call.caller.rights.has('gateway')) return stops;
    for (const uri of new Set(uris.slice(0, MAX_SUBSCRIPTIONS).map(scalarText))) {
      try {
        const { stop, agreed } = this.#library.subscribe(uri, () => call.notify(RESOURCE_UPDATED, { uri, _meta }));
        stops.set(uri, stop);
        agreed.catch(() => {});
      } catch {
        // The acknowledgement leaves it out.
      }
    }
    return stops;
  }

  #add(caller: Caller, changed: (kind: Kind) => void): () => void {
    const watcher = { caller, changed };
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }
}
