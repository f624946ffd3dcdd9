import { nowMs } from '../base/clock.ts';
import { logBug } from '../base/log.ts';
import type { Hold } from '../core/budget.ts';
import { tooManyRequests } from '../protocol/jsonrpc.ts';
import type { Admitted } from '../transport/http/endpoint.ts';
import type { EventStreams } from '../transport/http/event-streams.ts';
import { Feed, type List } from './feed.ts';
import type { Load, Update, Viewer } from './views.ts';

const MAX_PAGES_PER_CREDENTIAL = 32;
const TICK_MS = 200;
/** The load is also the sign of life that the page waits for. */
const LOAD_EVERY_MS = 1000;
/** A credential's pages rest this many times as long as they work, which keeps them to a 50th of the main thread. */
const REST_RATIO = 50;
/** Someone waits while a long list arrives in batches. */
const BEHIND_REST_RATIO = 5;
/** Shorter than the silence after which the page gives up. */
const MAX_REST_MS = 4000;
const BYTES_PER_ENTRY = 128;

/** All that one viewer may see. */
export interface Scene {
  viewer: Viewer;
  load(): Load;
  lists: Record<Exclude<keyof Update, 'viewer' | 'load'>, List>;
}

/** Returns a function that gives the next `Update` as JSON, or `undefined` if there is nothing to tell. */
function updatesOf(
  { viewer, load }: Scene,
  feeds: { name: string; feed: Feed }[],
  hold: Hold,
): () => string | undefined {
  let loadSentAt: number | undefined;
  return (): string | undefined => {
    const fields: [name: string, json: string | undefined][] = feeds.map(({ name, feed }) => [name, feed.next()]);
    if (loadSentAt === undefined) fields.push(['viewer', JSON.stringify(viewer)]);
    if (loadSentAt === undefined || nowMs() - loadSentAt >= LOAD_EVERY_MS) {
      loadSentAt = nowMs();
      fields.push(['load', JSON.stringify(load())]);
    }
    hold.resize(feeds.reduce((bytes, { feed }) => bytes + feed.size * BYTES_PER_ENTRY, 0));
    const present = fields.flatMap(([name, json]) => (json === undefined ? [] : `"${name}":${json}`));
    return present.length > 0 ? `{${present.join(',')}}` : undefined;
  };
}

/** The event streams of the open pages. They make no calls, so neither the metrics nor the audit log show them. */
export class Watchers {
  readonly #streams: EventStreams;
  /** By credential. */
  readonly #counts: Map<string, number> = new Map();

  constructor(streams: EventStreams) {
    this.#streams = streams;
  }

  /** Streams the scene until the page or its credential goes. A page whose rights grow must connect again. */
  open({ call, caller, cors }: Admitted, scene: Scene): void {
    const pages = (): number => this.#counts.get(caller.id) ?? 0;
    if (pages() >= MAX_PAGES_PER_CREDENTIAL) {
      throw tooManyRequests(`This credential has ${MAX_PAGES_PER_CREDENTIAL} consoles open. Close one.`);
    }
    this.#streams.checkRoom(caller);
    const stream = this.#streams.open(call, caller, cors);
    const watching = caller.owner.child('(console)');
    const feeds = Object.entries(scene.lists).map(([name, list]) => ({ name, feed: new Feed(list) }));
    const nextUpdate = updatesOf(scene, feeds, watching.openHold(caller.account));
    let timer: NodeJS.Timeout | undefined;

    // Ticks pace themselves. In the time share they would count as a second caller, and slow down a lone one.
    const tick = (): void => {
      const began = nowMs();
      try {
        const update = call.backlog === 0 ? nextUpdate() : undefined;
        if (update !== undefined) stream.send(update);
      } catch (error) {
        logBug(error);
        watching.end();
      }
      if (call.isOver) watching.end();
      if (watching.ended) return;
      const ratio = feeds.some(({ feed }) => feed.isBehind) ? BEHIND_REST_RATIO : REST_RATIO;
      const restMs = Math.min((nowMs() - began) * ratio * pages(), MAX_REST_MS);
      timer = setTimeout(tick, Math.max(TICK_MS, restMs)).unref();
    };

    const stopListening = caller.rightsGained.add(() => watching.end());
    this.#counts.set(caller.id, pages() + 1);
    watching.onEnd(() => {
      clearTimeout(timer);
      stopListening();
      stream.end();
      if (pages() > 1) this.#counts.set(caller.id, pages() - 1);
      else this.#counts.delete(caller.id);
    });
    call.onHangUp(() => watching.end());
    tick();
  }
}
