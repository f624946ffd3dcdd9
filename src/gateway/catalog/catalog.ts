// A catalog is what a server offers. Catalogs are kept on disk, so that listing one starts no process.

import { statSync } from 'node:fs';
import { join } from 'node:path';
import { parseExact, stringifyExactCopies } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { log } from '../../base/log.ts';
import type { ResourceList } from '../../core/resources.ts';
import { readJsonFile } from '../../store/text-file.ts';
import type { Api } from '../openapi/operation.ts';
import type { ServerConfig } from '../settings/format.ts';
import { digest } from './names.ts';
import type { ServerTool } from './normalize.ts';

export type ListName = 'tools' | ResourceList;

export interface Catalog extends Record<ResourceList, JsonObject[]> {
  isLegacy: boolean;
  tools: ServerTool[];
  /** Missing from an earlier release's catalog, whose tools lack fields, and which serves until it is fetched again. */
  isWhole?: true;
  instructions?: string;
  api?: Api;
  /** The sign-in that the catalog was fetched with. */
  loginId?: string;
  /** An account's prompts and resources were left out, and its instructions are not for everyone. */
  isPersonal?: true;
  /** The sign-in was a caller's, so no other is shown what the tools say. */
  isBorrowed?: true;
  /** The Pinions that the server leads to. */
  reaches?: string[];
  /** The lists that the server would not give last time, whose items here may be out of date. */
  failedLists?: ListName[];
  /** Only on disk: when the first of its lists expires, in milliseconds since 1970. */
  expiresAt?: number;
}

export function lacksTools({ failedLists, tools }: Catalog): boolean {
  return failedLists?.includes('tools') === true && tools.length === 0;
}

/** The instructions stay, for a pin to compare. `isPersonal` keeps them from being shown. */
export const noPersonalLists = (): Partial<Catalog> => ({
  prompts: [],
  resources: [],
  resourceTemplates: [],
  isPersonal: true,
});

/** What is left when the account has signed out. The catalog is no longer whole, so that it is fetched again. */
export function withoutAccount(catalog: Catalog): Catalog {
  return { ...catalog, ...noPersonalLists(), loginId: undefined, isWhole: undefined };
}

type StoredCatalog = { key: string; catalog: Catalog };

/** An API's catalog also depends on the files of its description. */
function isCurrent({ key, catalog: { api } }: StoredCatalog, config: ServerConfig): boolean {
  const isUnchanged = ([path, time]: [string, number]): boolean =>
    (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) === time;
  return key === keyOf(config) && Object.entries(api?.files ?? {}).every(isUnchanged);
}

export type CatalogStore = Pick<CatalogCache, 'read' | 'write'>;

/** Catalogs on disk. A catalog that is missing, damaged or for other settings reads as `undefined`, and is fetched again. */
export class CatalogCache {
  readonly #folder: string;

  constructor(dataDir: string) {
    this.#folder = join(dataDir, 'catalogs');
  }

  /** With `isAnyKey`, gives what the server had under earlier settings too. */
  read(config: ServerConfig, isAnyKey: boolean = false): Catalog | undefined {
    const stored = this.#load(config.id);
    return stored && (isAnyKey || isCurrent(stored, config)) ? stored.catalog : undefined;
  }

  /** The `keyOf` the settings that a server last ran with. */
  lastKey(id: string): string | undefined {
    return this.#load(id)?.key;
  }

  write(config: ServerConfig, catalog: Catalog): Promise<void> {
    return this.#store(config.id, keyOf(config), catalog);
  }

  /** For a logout, which goes by the id alone, since the server may be in another config file. */
  async forgetAccount(id: string): Promise<void> {
    const stored = this.#load(id);
    if (stored?.catalog.loginId !== undefined) await this.#store(id, stored.key, withoutAccount(stored.catalog));
  }

  async remove(id: string): Promise<void> {
    const { removeFile } = await import('../../store/durable.ts');
    await removeFile(this.#pathOf(id)).catch(() => {});
  }

  #load(id: string): StoredCatalog | undefined {
    try {
      const { key, catalog } = readJsonFile(this.#pathOf(id), parseExact) as StoredCatalog;
      const lists = [catalog.tools, catalog.prompts, catalog.resources, catalog.resourceTemplates];
      return lists.every((list) => list.every(isObject)) ? { key, catalog } : undefined;
    } catch {
      return undefined;
    }
  }

  async #store(id: string, key: string, catalog: Catalog): Promise<void> {
    const { replaceFile } = await import('../../store/durable.ts');
    await replaceFile(this.#pathOf(id), stringifyExactCopies({ key, catalog })).catch((error: Error) =>
      log('warning', `the catalog of the server ${id} could not be cached: ${error.message}`),
    );
  }

  #pathOf(id: string): string {
    return join(this.#folder, `${id}.json`);
  }
}

/** A digest of the settings that decide which server is reached. */
export function keyOf(config: ServerConfig): string {
  const { command, args, env, cwd, url, headers, era = 'auto', scope, confine, openapi, pin, oauth } = config;
  if (openapi !== undefined) return digest(JSON.stringify([openapi, url, headers, pin === true, oauth !== undefined]));
  const forcedEra = era === 'auto' ? [] : [era];
  // What a shared server listed may have come of its callers' state.
  const ownScope: string[] = scope === 'credential' ? [scope] : [];
  // An earlier release stored such a remote's catalog with the operator's own lists in it.
  if (scope === 'credential' && url !== undefined) ownScope.push('impersonal');
  return digest(
    JSON.stringify([command, args, env, cwd, url, headers, ...forcedEra, ...ownScope, ...(confine ? [confine] : [])]),
  );
}
