import type { JsonObject } from '../base/json.ts';
import { fitsWildcard } from '../base/wildcards.ts';
import type { ResourceList } from '../core/resources.ts';
import type { Child } from './child.ts';
import { publicNames } from './names.ts';

/** A prompt, resource or template under its public name or URI. */
export interface Entry {
  child: Child;
  /** What its own server calls it. */
  own: string;
  item: JsonObject;
}

/** Where a request goes. `name` is for the audit log, and holds none of the caller's own text. */
export interface Route extends Omit<Entry, 'item'> {
  name: string;
}

const KEYS: Record<ResourceList, string> = { prompts: 'name', resources: 'uri', resourceTemplates: 'uriTemplate' };

/** A URI that names its server. It is the public one only where an earlier server has the same URI. */
export const qualifiedUri = ({ config }: Child, uri: string): string => `pinion:${config.id}/${uri}`;

const schemeOf = (uri: string): string => uri.slice(0, uri.indexOf(':') + 1);
const fitsTemplate = (uri: string, template: string): boolean =>
  fitsWildcard(uri, template.replace(/\{[^{}]*\}/g, '*'));

/** Which server has each prompt and resource, at one moment. */
export class ResourceIndex {
  readonly children: Child[];
  readonly #lists: Record<ResourceList, Map<string, Entry>> = {
    prompts: new Map(),
    resources: new Map(),
    resourceTemplates: new Map(),
  };

  constructor(children: Child[]) {
    this.children = children;
    for (const child of children) {
      for (const list of Object.keys(KEYS) as ResourceList[]) this.#add(child, list);
    }
  }

  entries(list: ResourceList): Entry[] {
    return [...this.#lists[list].values()];
  }

  prompt(name: string): Route | undefined {
    const entry = this.#lists.prompts.get(name);
    return entry && { ...entry, name };
  }

  listedResource(uri: string): Route | undefined {
    const entry = this.#lists.resources.get(uri) ?? this.#lists.resourceTemplates.get(uri);
    return entry && { ...entry, name: qualifiedUri(entry.child, entry.own) };
  }

  /** The server that a qualified URI names. */
  namedChild(uri: string): Child | undefined {
    return this.children.find((child) => uri.startsWith(qualifiedUri(child, '')));
  }

  /** Routes a URI that is in no list, such as one that a tool links to: by its template, and then by its scheme. */
  unlistedResource(uri: string, among: Child[]): Route | undefined {
    const named = this.namedChild(uri);
    const own = named ? uri.slice(qualifiedUri(named, '').length) : uri;
    const entriesOf = (list: ResourceList): Entry[] =>
      this.entries(list).filter(({ child }) => (named ? child === named : among.includes(child)));
    const templates = entriesOf('resourceTemplates');
    const resources = entriesOf('resources');
    const match =
      resources.find((entry) => entry.own === own) ?? templates.find((entry) => fitsTemplate(own, entry.own));
    const hasScheme = (entry: Entry): boolean => schemeOf(entry.own) === schemeOf(own);
    const child = named ?? (match ?? [...templates, ...resources].find(hasScheme))?.child;
    return child && { child, own, name: qualifiedUri(child, match?.own ?? '(unlisted)') };
  }

  #add(child: Child, list: ResourceList): void {
    const entries = this.#lists[list];
    const key = KEYS[list];
    const items = child.catalog?.[list] ?? [];
    const withPublicUri = (item: JsonObject): [string, JsonObject] => {
      const uri = String(item[key]);
      return [entries.has(uri) ? qualifiedUri(child, uri) : uri, item];
    };
    const named =
      list === 'prompts' ? publicNames(child.config, items, (name) => entries.has(name)) : items.map(withPublicUri);
    for (const [name, item] of named) {
      entries.set(name, { child, own: String(item[key]), item: { ...item, [key]: name } });
    }
  }
}
