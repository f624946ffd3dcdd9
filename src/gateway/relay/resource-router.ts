import { isObject, type JsonObject, scalarText } from '../../base/json.ts';
import { Listeners } from '../../base/listeners.ts';
import { because } from '../../base/reasons.ts';
import { andThen, type MaybePromise } from '../../base/waiting.ts';
import { refusalOf } from '../../core/authorise.ts';
import type { Target } from '../../core/call.ts';
import type { Caller, Owner } from '../../core/caller.ts';
import type { CallContext } from '../../core/context.ts';
import { McpError } from '../../core/errors.ts';
import type { Gate } from '../../core/gate.ts';
import type { ResourceList, ResourceProvider, ResourceRequest } from '../../core/resources.ts';
import { ACCEPT_ANY } from '../../core/tool.ts';
import type { ToolPatterns } from '../../core/tool-patterns.ts';
import { CODE, quoted } from '../../protocol/jsonrpc.ts';
import { deniesPrompt, mayReach, mayStart, permitsServer } from '../access.ts';
import { hasOwnLists } from '../accounts/personal.ts';
import { instructionsOf } from '../catalog/instructions.ts';
import { claims, couldHave, prefixesOf } from '../catalog/names.ts';
import { askAboutName, mayHaveMore } from '../catalog/rechecks.ts';
import type { Server } from '../server.ts';
import type { OwnLists } from './own-lists.ts';
import { relayResource } from './resource.ts';
import { type IndexedItem, ResourceIndex, type Route, UNLISTED } from './resource-index.ts';
import { RecentLinks, type Relink } from './resource-links.ts';
import { qualifiedUri, renamedUri } from './uris.ts';

/** What a request is about. */
type Subject = { prompt: string } | { uri: string };

const LISTS: Record<'prompts' | 'resources', ResourceList[]> = {
  prompts: ['prompts'],
  resources: ['resources', 'resourceTemplates'],
};

/** A client may open such a link by itself. */
const WEB_ADDRESS = /^https?:/i;

function subjectOf({ method, params }: ResourceRequest): Subject {
  const ref = isObject(params.ref) ? params.ref : {};
  const isCompletion = method === 'completion/complete';
  const { name, uri } = isCompletion ? ref : params;
  if (isCompletion ? ref.type === 'ref/prompt' : method === 'prompts/get') return { prompt: scalarText(name) };
  if (typeof uri !== 'string')
    throw because('bad_arguments', new McpError(CODE.invalidParams, 'params.uri must be a string.'));
  return { uri };
}

function notFound(subject: Subject): McpError {
  if ('prompt' in subject) {
    const message = `Unknown prompt: ${quoted(subject.prompt)}. prompts/list has those there are.`;
    return because('unknown_tool', new McpError(CODE.invalidParams, message));
  }
  const message = `Resource not found: ${quoted(subject.uri)}. resources/list has those there are.`;
  return because('unknown_tool', new McpError(CODE.missingResource, message, subject));
}

/** Each server's part of some lists, as JSON. */
function contentsByServer(index: ResourceIndex, lists: ResourceList[]): Map<Server, string> {
  const contents = new Map<Server, string>();
  for (const { server, item } of lists.flatMap((list) => index.entries(list))) {
    contents.set(server, (contents.get(server) ?? '') + JSON.stringify(item));
  }
  return contents;
}

/** Offers the servers' prompts and resources, to each caller those of the servers that it may reach. */
export class ResourceRouter implements ResourceProvider {
  readonly changes: ResourceProvider['changes'] = new Listeners();
  readonly #refresh: () => void;
  readonly #links: RecentLinks = new RecentLinks();
  readonly #own: OwnLists;
  #index: ResourceIndex = new ResourceIndex([]);

  /** `refresh` has the gateway read any change to the stored servers, and call `update`. */
  constructor(refresh: () => void, own: OwnLists) {
    this.#own = own;
    this.#refresh = refresh;
  }

  update(servers: Server[]): void {
    const old = this.#index;
    this.#index = new ResourceIndex(servers);
    for (const kind of ['prompts', 'resources'] as const) {
      const before = contentsByServer(old, LISTS[kind]);
      const after = contentsByServer(this.#index, LISTS[kind]);
      const changed = [...before.keys(), ...after.keys()].filter((server) => before.get(server) !== after.get(server));
      if (changed.length > 0) this.changes.emit(kind, (caller) => changed.some((server) => mayReach(caller, server)));
    }
  }

  changedFor(owner: Owner): void {
    for (const kind of ['prompts', 'resources'] as const) this.changes.emit(kind, (caller) => caller.owner === owner);
  }

  list(list: ResourceList, caller: Caller): MaybePromise<JsonObject[]> {
    this.#refresh();
    const reachable = new Set(this.#reachable(caller));
    const isDenied = ({ server, item, own }: IndexedItem): boolean =>
      list === 'prompts' && caller.tools !== undefined && deniesPrompt(caller.tools, server, String(item.name), own);
    const personal = [...reachable].filter(hasOwnLists);
    return andThen(personal.length > 0 ? this.#own.fetch(personal, caller) : undefined, () =>
      this.#indexFor(caller)
        .entries(list)
        .filter((entry) => reachable.has(entry.server) && !isDenied(entry))
        .map(({ item }) => item),
    );
  }

  instructions(caller: Caller): string[] {
    if (!caller.rights.has('gateway')) return [];
    this.#refresh();
    return this.#reachable(caller).flatMap((server) => (server.isAbsent ? [] : (instructionsOf(server, caller) ?? [])));
  }

  /** For the links in one answer of a server to a caller. */
  relinker(server: Server, caller: Caller): Relink {
    let reachable: Server[] | undefined;
    return (own: string): string => {
      reachable ??= this.#reachable(caller);
      const leadsBack = this.#leadsBack(this.#indexFor(caller), own, server, reachable);
      const upstream = server.supervisorFor(caller)?.upstream;
      // A server without resources links to what is read elsewhere.
      return leadsBack || !upstream?.capabilities.resources ? own : renamedUri(server, own);
    };
  }

  resolve(request: ResourceRequest, caller: Caller, gate: Gate | undefined): MaybePromise<Target> {
    this.#refresh();
    const subject = subjectOf(request);
    const isAllowed = ({ config }: Server): boolean => !gate?.rules.deniesPrefixes(caller, prefixesOf(config));
    const target = (): Target => this.#target(request, subject, caller, isAllowed);
    if (this.#listed(subject, caller)) return target();
    const withOwnLists = (): MaybePromise<Target> => {
      const personal = this.#index.servers.filter(
        (server) => hasOwnLists(server) && mayReach(caller, server) && isAllowed(server),
      );
      return personal.length > 0 ? this.#own.fetch(personal, caller).then(target) : target();
    };
    const cold = this.#coldServers(subject, caller).filter(isAllowed);
    const asking = [...cold.map((server) => server.backend.start()), ...this.#askAgain(subject, caller, isAllowed)];
    return asking.length > 0 ? Promise.allSettled(asking).then(withOwnLists) : withOwnLists();
  }

  /** Asks the servers that may have gained the subject. A URI that leads to some server goes there in any case. */
  #askAgain(subject: Subject, caller: Caller, isAllowed: (server: Server) => boolean): Promise<void>[] {
    const reachable = this.#reachable(caller);
    if ('uri' in subject && this.#unlistedUri(this.#indexFor(caller), subject.uri, reachable)) return [];
    return reachable.flatMap((server) => {
      if (!isAllowed(server) || hasOwnLists(server)) return [];
      if ('prompt' in subject && !couldHave(server.config, subject.prompt)) return [];
      const isClaimed = 'prompt' in subject && claims(server.config, subject.prompt);
      return mayHaveMore(server, isClaimed) ? askAboutName(server, isClaimed) : [];
    });
  }

  #indexFor(caller: Caller): ResourceIndex {
    return this.#own.indexFor(this.#index, caller);
  }

  #reachable(caller: Caller): Server[] {
    return this.#index.servers.filter((server) => mayReach(caller, server));
  }

  /** Whether a read of the URI reaches this server. A URI that is no server's yet is remembered as this one's. */
  #leadsBack(index: ResourceIndex, uri: string, server: Server, reachable: Server[]): boolean {
    const route = index.listedResource(uri) ?? index.unlistedResource(uri, reachable);
    if (route) return route.server === server && route.own === uri;
    // All callers share the remembered links, so those of one credential's instance are not put there.
    if (server.isScoped) return WEB_ADDRESS.test(uri) || this.#unlistedUri(index, uri, reachable)?.server === server;
    if (WEB_ADDRESS.test(uri)) {
      this.#links.claim(uri, server);
      return true;
    }
    // Once the link is forgotten, its scheme decides, and must not lead to another server.
    return (index.serverWithScheme(uri, reachable) ?? server) === server && this.#links.claim(uri, server);
  }

  #unlistedUri(index: ResourceIndex, uri: string, among: Server[]): Route | undefined {
    const route = index.unlistedResource(uri, among);
    if (route) return route;
    const server = this.#links.find(uri, among) ?? index.serverWithScheme(uri, among);
    return server && { server, own: uri, name: qualifiedUri(server, UNLISTED) };
  }

  #listed(subject: Subject, caller: Caller): Route | undefined {
    const index = this.#indexFor(caller);
    return 'prompt' in subject ? index.prompt(subject.prompt) : index.listedResource(subject.uri);
  }

  /** The servers that have never run and may have the subject. A plain URI starts none that waits to be called. */
  #coldServers(subject: Subject, caller: Caller): Server[] {
    const cold = this.#index.servers.filter((server) => !server.catalog && mayStart(caller, server));
    if ('prompt' in subject) return cold.filter(({ config }) => couldHave(config, subject.prompt));
    const named = this.#index.namedServer(subject.uri);
    return cold.filter((server) => (named ? server === named : server.config.auto_start));
  }

  /** A server that the caller may not reach is chosen only as a last resort, so that the request is refused. */
  #unlisted(subject: Subject, caller: Caller, isAllowed: (server: Server) => boolean): Route | undefined {
    const index = this.#indexFor(caller);
    if ('uri' in subject) {
      const { uri } = subject;
      return this.#unlistedUri(index, uri, this.#reachable(caller)) ?? this.#unlistedUri(index, uri, index.servers);
    }
    const { prompt } = subject;
    const server = index.servers.find(
      ({ catalog, config }) => !catalog && couldHave(config, prompt) && claims(config, prompt),
    );
    return server && !(mayReach(caller, server) && isAllowed(server))
      ? { server, own: prompt, name: prompt }
      : undefined;
  }

  #target(request: ResourceRequest, subject: Subject, caller: Caller, isAllowed: (server: Server) => boolean): Target {
    const route = this.#listed(subject, caller) ?? this.#unlisted(subject, caller, isAllowed);
    if (route === undefined && caller.rights.has('gateway')) throw notFound(subject);
    if (route === undefined) {
      throw refusalOf(caller, { name: '', right: 'gateway', isPermittedBy: () => true }, new Set(['gateway']));
    }
    return {
      name: route.name,
      group: route.server.config.id,
      right: 'gateway',
      inputSchema: {},
      check: ACCEPT_ANY,
      isPermittedBy: (patterns: ToolPatterns): boolean =>
        permitsServer(patterns, route.server) &&
        !('prompt' in subject && deniesPrompt(patterns, route.server, subject.prompt, route.own)),
      handler: (_params: JsonObject, context: CallContext): Promise<JsonObject> =>
        relayResource(route, request, context, this.relinker(route.server, caller)),
    };
  }
}
