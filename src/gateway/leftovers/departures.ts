// A server that leaves the config file leaves its home, pin and sign-in behind. It gets them again if it comes back as
// it was, and another server with its id does not. Changing a server in place is neither: that is an upgrade.
// Two servers with one id, in different config files or the store, each have their own home and pin.
// A database's pins and sign-ins serve other machines too, so only a command deletes them. Homes are each machine's own.

import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { log } from '../../base/log.ts';
import { UserError } from '../../base/user-error.ts';
import { checkFormat } from '../../store/format.ts';
import type { Store } from '../../store/store.ts';
import { readJsonFile } from '../../store/text-file.ts';
import { SIGN_INS } from '../accounts/collection.ts';
import { type CatalogCache, keyOf } from '../catalog/catalog.ts';
import { digest } from '../catalog/names.ts';
import type { Pins } from '../catalog/pins.ts';
import { namesIn } from '../names-in.ts';
import { isServerId, type ServerConfig } from '../settings/format.ts';
import { setAside } from './set-aside.ts';

/** Whose the data under a name is. Every later release must read every format of it. */
interface Tenant {
  format: 1;
  /** The `keyOf` its settings. */
  key?: string;
  /** The config file, or `STORED`. Not known for a server that left before it was recorded. */
  config_file?: string;
  /** The config files that were served without it since. Several may share a data folder. */
  missing_from: string[];
  /** Tells a server in a database from an earlier one with its id, which another machine has removed. */
  added_at?: string;
}

/** Stands in for the config file of a stored server. */
const STORED = 'servers/';

export const tenantPath = (dataDir: string, name: string): string => join(dataDir, 'tenants', `${name}.json`);

/** The name for the data of a server that found its id's taken. */
const secondName = (id: string, source: string): string => `${id}@${digest(source).slice(0, 12)}`;

/** Whether a server has a pin, a home or a sign-in. */
const keepsData = ({ pin, confine, url }: ServerConfig): boolean => Boolean(pin || confine || url);

const named = (config: ServerConfig, name: string): ServerConfig =>
  name === config.id ? config : { ...config, dataName: name };

function tenantOf(config: ServerConfig, source: string): Tenant {
  const addedAt = source === STORED && config.added_at ? { added_at: config.added_at } : {};
  return { format: 1, key: keyOf(config), config_file: source, missing_from: [], ...addedAt };
}

const hasLeft = (tenant: Tenant): boolean => tenant.missing_from.some((file) => file === (tenant.config_file ?? file));

export class Departures {
  readonly store: Store;
  readonly #pins: Pins;
  readonly #dataDir: string;
  readonly #configFile: string;
  readonly #cache: CatalogCache;

  constructor(
    dataDir: string,
    configFile: string,
    { store, pins, cache }: { store: Store; pins: Pins; cache: CatalogCache },
  ) {
    this.store = store;
    this.#pins = pins;
    this.#dataDir = dataDir;
    this.#configFile = configFile;
    this.#cache = cache;
  }

  /** For a declared server, before it can start. Gives its settings, with the name of its data. */
  admitDeclared(config: ServerConfig, stored: ServerConfig | undefined): ServerConfig {
    if (!keepsData(config)) return config;
    const holder = this.#read(config.id) ?? (stored && tenantOf(stored, STORED));
    const name = this.#nameFor(config, this.#configFile, holder && !hasLeft(holder) ? holder : undefined);
    const old = this.#read(name);
    const notice = old && hasLeft(old) && !this.isAsItWas(config, name) ? this.evict(config.id, name) : undefined;
    if (notice) log('warning', notice);
    this.#record(name, config, this.#configFile, old);
    return named(config, name);
  }

  /** For a stored server, which needs a tenant's record only where another server has had its id, or may have. */
  admitStored(config: ServerConfig): ServerConfig {
    if (!keepsData(config)) return config;
    const name = this.nameOfStored(config);
    const old = this.#read(name);
    const isRecorded = old !== undefined && (old.config_file === STORED || hasLeft(old));
    const hasOwnHome = this.store.spansMachines && config.confine !== undefined;
    const isSuccessor =
      hasOwnHome && old !== undefined && old.added_at !== config.added_at && old.key !== keyOf(config);
    const notice = isSuccessor ? this.evict(config.id, name) : undefined;
    if (notice) log('warning', notice);
    if (isRecorded || hasOwnHome || name !== config.id) this.#record(name, config, STORED, old);
    return named(config, name);
  }

  /** With `isNew`, the server takes the place of one that has left, whose data must then be evicted. */
  nameOfStored(config: ServerConfig, isNew: boolean = false): string {
    const holder = this.#read(config.id);
    return this.#nameFor(config, STORED, isNew && holder && hasLeft(holder) ? undefined : holder);
  }

  /** The name of the data of a server that was in this config file. */
  nameOfDeclared(id: string): string {
    const second = secondName(id, this.#configFile);
    return this.#read(second) ? second : id;
  }

  /** Whether the server has the settings of the last one that had the name. */
  isAsItWas(config: ServerConfig, name: string): boolean {
    return keyOf(config) === (this.#read(name)?.key ?? this.#cache.lastKey(config.id));
  }

  hasSignIns(id: string): boolean {
    return this.store.collectionsIn(SIGN_INS).includes(id);
  }

  /** Takes an earlier server's homes and pin out of the way. Gives a notice, if there were any. */
  evict(id: string, name: string): string | undefined {
    try {
      const movePin = (path: string): void => this.#pins.store.moveOut?.(name, path);
      const records = !this.store.spansMachines && this.#pins.has(name) ? { [`pins/${name}.json`]: movePin } : {};
      const outcome = setAside(this.#dataDir, `server-${id}`, [`homes/${name}`], records);
      return outcome && `The server ${id} starts afresh. The home or pin of an earlier one with its id was ${outcome}`;
    } catch (error) {
      const fix = `Give it another id, or take it out and run: pinion mcp remove ${id}`;
      throw new UserError(`The server ${id} would find an earlier one's data: ${(error as Error).message}. ${fix}`);
    }
  }

  /** Says what an id that no server has still holds. For another config file's server, it says so only once. */
  report(id: string): void {
    const name = this.nameOfDeclared(id);
    const kinds = this.#kindsLeftBy(id, name);
    if (kinds.length === 0) return;
    const tenant = this.#read(name) ?? { format: 1, key: this.#cache.lastKey(id), missing_from: [] };
    const isOwn = tenant.config_file === this.#configFile;
    const isNews = !tenant.missing_from.includes(this.#configFile);
    if (isNews) this.#write(name, { ...tenant, missing_from: [...tenant.missing_from, this.#configFile] });
    if (!isNews && !isOwn) return;
    const fix = `${isOwn ? 'Delete' : 'If no other config file has it, delete'} that with: pinion mcp remove ${id}`;
    const place = this.store.spansMachines ? 'this machine or the database' : this.#dataDir;
    log('warning', `the server ${id} is gone, but ${place} still holds its ${kinds.join(' and ')}. ${fix}`);
  }

  reportAll(isInUse: (id: string) => boolean): void {
    try {
      const names = [
        ...namesIn(join(this.#dataDir, 'homes')),
        ...this.#pins.names,
        ...this.store.collectionsIn(SIGN_INS),
      ];
      const ids = new Set(names.map((name) => name.replace(/[@.].*/, '')));
      for (const id of ids) if (isServerId(id) && !isInUse(id)) this.report(id);
    } catch (error) {
      log('warning', `cannot look for the data of servers that are gone: ${(error as Error).message}`);
    }
  }

  /** A server has its id's data, unless a different server from elsewhere holds that. A second name, once given, stays. */
  #nameFor(config: ServerConfig, source: string, holder: Tenant | undefined): string {
    const second = secondName(config.id, source);
    const isTaken = holder !== undefined && (holder.config_file ?? source) !== source && holder.key !== keyOf(config);
    return isTaken || this.#read(second) ? second : config.id;
  }

  #record(name: string, config: ServerConfig, source: string, old: Tenant | undefined): void {
    if (old === undefined && name !== config.id && (config.pin || config.confine)) {
      log(
        'warning',
        `another server has the id ${config.id} in this data folder, so this one's home and pin are ${name}.`,
      );
    }
    const tenant = tenantOf(config, source);
    if (!isDeepStrictEqual(old, tenant)) this.#write(name, tenant);
  }

  #kindsLeftBy(id: string, name: string): string[] {
    const home = existsSync(join(this.#dataDir, 'homes', name));
    const kinds = { home, pin: this.#pins.has(name), 'OAuth sign-in': this.hasSignIns(id) };
    return Object.entries(kinds).flatMap(([kind, isLeft]) => (isLeft ? kind : []));
  }

  /** A record that is missing or damaged takes nothing from any server. */
  #read(name: string): Tenant | undefined {
    try {
      const json = readJsonFile(tenantPath(this.#dataDir, name));
      checkFormat(json, 1, 'a tenant');
      return Array.isArray(json.missing_from) ? (json as unknown as Tenant) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Synchronous, since a server may start, or a command end, straight after. */
  #write(name: string, tenant: Tenant): void {
    const path = tenantPath(this.#dataDir, name);
    const draft = join(dirname(path), `.${name}-${process.pid}`);
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      writeFileSync(draft, `${JSON.stringify(tenant, undefined, 2)}\n`, { mode: 0o600 });
      renameSync(draft, path);
    } catch (error) {
      log('warning', `the server ${name} could not be recorded: ${(error as Error).message}`);
    }
  }
}
