import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import { Listeners } from '../base/listeners.ts';
import type { Caller } from '../core/caller.ts';
import type { Pipeline } from '../core/pipeline.ts';
import type { ResourceProvider, ResourceRequest } from '../core/resources.ts';
import { invalidParams, notificationJson } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { META } from './revisions.ts';

export const RESOURCE_UPDATED = 'notifications/resources/updated';
export const MAX_SUBSCRIPTIONS = 1000;

type ListKind = 'tools' | 'prompts' | 'resources';

const listChanged = (kind: ListKind): string => `notifications/${kind}/list_changed`;

/** Tells clients that a list or a resource has changed, each in the way of its era. */
export class Subscriptions {
  readonly #pipeline: Pipeline;
  readonly #provider: ResourceProvider | undefined;
  readonly #kinds: readonly ListKind[];
  readonly #changes: Listeners<[kind: ListKind, concerns: (caller: Caller) => boolean]> = new Listeners();

  constructor(pipeline: Pipeline, provider: ResourceProvider | undefined) {
    this.#pipeline = pipeline;
    this.#provider = provider;
    this.#kinds = provider ? ['tools', 'prompts', 'resources'] : ['tools'];
    pipeline.registry.changes.add((tools) =>
      this.#changes.emit('tools', (caller) => tools.some((tool) => caller.mayCall(tool))),
    );
    provider?.changes.add((kind, concerns) => this.#changes.emit(kind, concerns));
  }

  /** For a legacy client's standing stream. Returns a function that stops it. */
  watch(caller: Caller, send: (json: string) => void): () => void {
    return this.#watchLists(caller, (kind) => send(notificationJson(listChanged(kind))));
  }

  /** Serves `subscriptions/listen`, until the request's work is cancelled. */
  listen({ notifications }: JsonObject, request: RpcRequest): Promise<void> {
    if (!isObject(notifications)) throw invalidParams('subscriptions/listen needs params.notifications, an object.');
    request.exchange.holdOpen();
    request.isEndless = true;
    const _meta = { [META.subscriptionId]: request.id };
    const kinds = this.#kinds.filter((kind) => notifications[`${kind}ListChanged`] === true);
    const wanted = Array.isArray(notifications.resourceSubscriptions) ? notifications.resourceSubscriptions : [];
    const uris = new Set(wanted.slice(0, MAX_SUBSCRIPTIONS).map(scalarText));
    const accepted = [...uris].filter((uri) => this.#subscribe(uri, request, _meta));
    request.notify('notifications/subscriptions/acknowledged', {
      _meta,
      notifications: {
        ...Object.fromEntries(kinds.map((kind) => [`${kind}ListChanged`, true])),
        resourceSubscriptions: accepted.length > 0 ? accepted : undefined,
      },
    });
    const stopWatching = this.#watchLists(request.caller, (kind) => {
      if (kinds.includes(kind)) request.notify(listChanged(kind), { _meta });
    });
    request.work.onCancel(stopWatching);
    return new Promise((resolve) => request.work.onCancel(resolve));
  }

  /** Returns whether the URI is accepted. The acknowledgement does not wait for its server. */
  #subscribe(uri: string, request: RpcRequest, _meta: JsonObject): boolean {
    if (!this.#provider) return false;
    const onUpdate = (): void => request.notify(RESOURCE_UPDATED, { uri, _meta });
    const asked: ResourceRequest = { method: 'resources/subscribe', params: { uri }, onUpdate };
    try {
      Promise.resolve(this.#pipeline.request(this.#provider, asked, request.work)).catch(() => {});
      return true;
    } catch {
      return false;
    }
  }

  #watchLists(caller: Caller, changed: (kind: ListKind) => void): () => void {
    const stopChanges = this.#changes.add((kind, concerns) => {
      if (concerns(caller)) changed(kind);
    });
    const stopRights = caller.rightsGained.add(() => this.#kinds.forEach(changed));
    return (): void => {
      stopChanges();
      stopRights();
    };
  }
}
