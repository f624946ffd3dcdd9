import { fitsWildcard } from '../../base/glob.ts';
import type { JsonObject } from '../../base/json.ts';
import type { ResourceList } from '../../core/resources.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { publicNames } from '../catalog/names.ts';
import type { Server } from '../server.ts';
import { appUrisOf } from './apps.ts';
import { ownUri, qualifiedUri, renamedUri } from './uris.ts';

/** A prompt, resource or template under its public name or URI. */
export interface IndexedItem {
  server: Server;
  /** What its own server calls it. */
  own: string;
  item: JsonObject;
}

/** Where a request goes. `name` is for the audit log, and holds none of the caller's own text. */
export interface Route extends Omit<IndexedItem, 'item'> {
  name: string;
}

/** Stands for a URI in the audit log. */
export const UNLISTED = '(unlisted)';

const KEYS: Record<ResourceList, string> = { prompts: 'name', resources: 'uri', resourceTemplates: 'uriTemplate' };

const schemeOf = (uri: string): string => uri.slice(0, uri.indexOf(':') + 1);
const fitsTemplate = (uri: string, template: string): boolean =>
  fitsWildcard(uri, template.replace(/\{[^{}]*\}/g, '*'));

/** Which server has each prompt and resource, at one moment. */
export class ResourceIndex {
  readonly servers: Server[];
  readonly #lists: Record<ResourceList, Map<string, IndexedItem>> = {
    prompts: new Map(),
    resources: new Map(),
    resourceTemplates: new Map(),
  };
  /** The server of each page that a tool names. A server need not list these. */
  readonly #apps: Map<string, Server> = new Map();

  /** `ownCatalog` gives the lists that one caller has in place of a server's. */
  constructor(servers: Server[], ownCatalog?: (server: Server) => Catalog | undefined) {
    this.servers = servers;
    for (const server of servers) {
      this.#add(server, server.lastCatalog);
      for (const uri of server.lastCatalog?.tools.flatMap(appUrisOf) ?? []) {
        if (!this.#apps.has(uri)) this.#apps.set(uri, server);
      }
    }
    // A caller's own lists come last, so that they change no name that all callers share.
    for (const server of servers) this.#add(server, ownCatalog?.(server));
  }

  /** An absent server's items are left out here, though their names still lead to it. */
  entries(list: ResourceList): IndexedItem[] {
    return [...this.#lists[list].values()].filter(({ server }) => !server.isAbsent);
  }

  prompt(name: string): Route | undefined {
    const entry = this.#lists.prompts.get(name);
    return entry && { ...entry, name };
  }

  listedResource(uri: string): Route | undefined {
    const entry = this.#lists.resources.get(uri) ?? this.#lists.resourceTemplates.get(uri);
    if (entry) return { ...entry, name: qualifiedUri(entry.server, entry.own) };
    const server = this.#apps.get(uri);
    return server && { server, own: uri, name: qualifiedUri(server, uri) };
  }

  /** The server that a qualified URI names. */
  namedServer(uri: string): Server | undefined {
    return this.servers.find((server) => ownUri(server, uri) !== undefined);
  }

  /** Routes a URI that is in no list, by the server that it names or by its template. */
  unlistedResource(uri: string, among: Server[]): Route | undefined {
    const named = this.namedServer(uri);
    const own = (named && ownUri(named, uri)) ?? uri;
    const candidates = named ? [named] : among;
    const match =
      this.#entriesOf('resources', candidates).find((entry) => entry.own === own) ??
      this.#entriesOf('resourceTemplates', candidates).find((entry) => fitsTemplate(own, entry.own));
    const server = named ?? match?.server;
    return server && { server, own, name: qualifiedUri(server, match?.own ?? UNLISTED) };
  }

  /** The first server that lists anything with the URI's scheme. */
  serverWithScheme(uri: string, among: Server[]): Server | undefined {
    const entries = [...this.#entriesOf('resourceTemplates', among), ...this.#entriesOf('resources', among)];
    return entries.find((entry) => schemeOf(entry.own) === schemeOf(uri))?.server;
  }

  #entriesOf(list: ResourceList, among: Server[]): IndexedItem[] {
    return [...this.#lists[list].values()].filter(({ server }) => among.includes(server));
  }

  #add(server: Server, catalog: Catalog | undefined): void {
    if (catalog === undefined) return;
    for (const list of Object.keys(KEYS) as ResourceList[]) this.#addList(server, list, catalog[list]);
  }

  #addList(server: Server, list: ResourceList, items: JsonObject[]): void {
    const entries = this.#lists[list];
    const key = KEYS[list];
    const withPublicUri = (item: JsonObject): [string, JsonObject] => {
      const uri = String(item[key]);
      return [entries.has(uri) ? renamedUri(server, uri) : uri, item];
    };
    const named =
      list === 'prompts' ? publicNames(server.config, items, (name) => entries.has(name)) : items.map(withPublicUri);
    for (const [name, item] of named) {
      entries.set(name, { server, own: String(item[key]), item: { ...item, [key]: name } });
    }
  }
}
