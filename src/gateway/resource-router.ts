import type { JsonObject } from '../base/json.ts';
import { isObject, scalarText } from '../base/json.ts';
import { fitsWildcard } from '../base/wildcards.ts';
import type { CallContext } from '../core/context.ts';
import { McpError } from '../core/errors.ts';
import type { ResourceList, ResourceProvider } from '../core/resources.ts';
import { CODE, quoted } from '../protocol/jsonrpc.ts';
import type { Child } from './child.ts';
import { publicNames } from './names.ts';

/** An item under its public name, and what its own server calls it. */
interface Placed {
  child: Child;
  own: string;
  item: JsonObject;
}

type Route = Omit<Placed, 'item'>;

const KEYS: Record<ResourceList, string> = { prompts: 'name', resources: 'uri', resourceTemplates: 'uriTemplate' };
const SHELVES = Object.keys(KEYS) as ResourceList[];

/** A URI stays as it is, unless an earlier server has it too. */
const qualified = ({ config }: Child, uri: string): string => `pinion:${config.id}/${uri}`;
const schemeOf = (uri: string): string => uri.slice(0, uri.indexOf(':') + 1);

function throwAsMcpError(error: unknown): never {
  throw error instanceof McpError ? error : new McpError(CODE.internal, (error as Error).message);
}

/** The children's prompts and resources. */
export class ResourceRouter implements ResourceProvider {
  readonly #refresh: () => void;
  readonly #listeners: ((kind: 'prompts' | 'resources') => void)[] = [];
  #children: Child[] = [];
  #placed: Record<ResourceList, Map<string, Placed>> = {
    prompts: new Map(),
    resources: new Map(),
    resourceTemplates: new Map(),
  };

  constructor(refresh: () => void) {
    this.#refresh = refresh;
  }

  arrange(children: Child[]): void {
    const contents = (shelves: ResourceList[]): string => JSON.stringify(shelves.map((shelf) => this.#items(shelf)));
    const snapshot = (): string[] => [contents(['prompts']), contents(['resources', 'resourceTemplates'])];
    const before = snapshot();
    this.#children = children;
    this.#placed = { prompts: new Map(), resources: new Map(), resourceTemplates: new Map() };
    for (const child of children) for (const shelf of SHELVES) this.#place(child, shelf);
    const after = snapshot();
    for (const [index, kind] of (['prompts', 'resources'] as const).entries()) {
      if (before[index] !== after[index]) for (const listener of this.#listeners) listener(kind);
    }
  }

  onChange(listener: (kind: 'prompts' | 'resources') => void): void {
    this.#listeners.push(listener);
  }

  list(shelf: ResourceList): JsonObject[] {
    this.#refresh();
    return this.#items(shelf);
  }

  async request(method: string, params: JsonObject, context: CallContext): Promise<JsonObject> {
    const send = ({ child }: Route, sent: JsonObject): Promise<JsonObject> =>
      child.request(method, sent, context).catch(throwAsMcpError);
    if (method === 'prompts/get') {
      const route = this.#prompt(params.name);
      return send(route, { name: route.own, arguments: params.arguments });
    }
    if (method === 'resources/read') {
      const route = this.#resource(params.uri);
      const result = await send(route, { uri: route.own });
      const asAsked = (part: unknown): unknown =>
        isObject(part) && part.uri === route.own ? { ...part, uri: params.uri } : part;
      return { ...result, contents: Array.isArray(result.contents) ? result.contents.map(asAsked) : [] };
    }
    const ref = isObject(params.ref) ? params.ref : {};
    const key = ref.type === 'ref/prompt' ? 'name' : 'uri';
    const route = key === 'name' ? this.#prompt(ref.name) : this.#resource(ref.uri);
    return send(route, { ref: { ...ref, [key]: route.own }, argument: params.argument, context: params.context }).catch(
      (error: McpError) => (error.code === CODE.unknownMethod ? { completion: { values: [] } } : Promise.reject(error)),
    );
  }

  subscribe(uri: string, updated: () => void): { stop(): void; agreed: Promise<void> } {
    const { child, own } = this.#resource(uri);
    const listeners = child.subscribers.get(own) ?? new Set();
    child.subscribers.set(own, listeners.add(updated));
    return {
      agreed: child
        .use()
        .then((upstream) => upstream.watchResource(own, listeners.size > 0))
        .catch(throwAsMcpError),
      stop(): void {
        if (!listeners.delete(updated) || listeners.size > 0) return;
        child.subscribers.delete(own);
        child.upstream?.watchResource(own, false).catch(() => {});
      },
    };
  }

  #items(shelf: ResourceList): JsonObject[] {
    return Array.from(this.#placed[shelf].values(), ({ item }) => item);
  }

  #place(child: Child, shelf: ResourceList): void {
    const [placed, key, items] = [this.#placed[shelf], KEYS[shelf], child.catalog?.[shelf] ?? []];
    const byUri = (item: JsonObject): [string, JsonObject] => [
      placed.has(String(item[key])) ? qualified(child, String(item[key])) : String(item[key]),
      item,
    ];
    const named = shelf === 'prompts' ? publicNames(child.config, items, (name) => placed.has(name)) : items.map(byUri);
    for (const [name, item] of named)
      placed.set(name, { child, own: String(item[key]), item: { ...item, [key]: name } });
  }

  #prompt(name: unknown): Route {
    this.#refresh();
    const route = this.#placed.prompts.get(name as string);
    if (route) return route;
    throw new McpError(
      CODE.invalidParams,
      `Unknown prompt: ${quoted(scalarText(name))}. prompts/list has those there are.`,
    );
  }

  /** A resource that is in no list, such as one that a tool links to, goes by its template, and then by its scheme. */
  #resource(uri: unknown): Route {
    if (typeof uri !== 'string') throw new McpError(CODE.invalidParams, 'params.uri must be a string.');
    this.#refresh();
    const { resources, resourceTemplates } = this.#placed;
    const listed = resources.get(uri) ?? resourceTemplates.get(uri);
    if (listed) return listed;
    const named = this.#children.find((child) => uri.startsWith(qualified(child, '')));
    if (named) return { child: named, own: uri.slice(qualified(named, '').length) };
    const all = [...resourceTemplates.values(), ...resources.values()];
    const near =
      [...resourceTemplates.values()].find(({ own }) => fitsWildcard(uri, own.replace(/\{[^{}]*\}/g, '*'))) ??
      all.find(({ own }) => schemeOf(own) === schemeOf(uri));
    if (near) return { child: near.child, own: uri };
    throw new McpError(
      CODE.missingResource,
      `Resource not found: ${quoted(uri)}. resources/list has those there are.`,
      {
        uri,
      },
    );
  }
}
