// The files of connected clients. Every later release must read every format that was ever written.
//
// A file is made once and never changed, and only one process can make a file of a given name. So instances need no
// lock: one of them wins each exchange, and no late write can bring back a connection that was revoked.
import { sharedNow } from '../../base/clock.ts';
import { andThen, type MaybePromise } from '../../base/waiting.ts';
import { type Right, withImplied } from '../../core/rights.ts';
import { checkRecord } from '../../store/format.ts';
import type { Mirror, Store } from '../../store/store.ts';
import { firstHashOf, hashOf, isExpired, type StoredToken } from '../tokens.ts';
import { redirectHost } from './redirects.ts';

const PAIRS = 'oauth/pairs';
const ID = /^[\da-f]+$/;
const CODE_LIFETIME_MS = 5 * 60_000;
const IDLE_LIFETIME_MS = 90 * 86_400_000;

/** A person's consent that one client may act for one token, stored in `oauth/connections/ID.json`. */
export interface OAuthConnection {
  format: 1;
  id: string;
  /** The token's name, or `null` for `PINION_TOKEN`. */
  token: string | null;
  /** Tells the token from a later one of its name: see `bindingOf`. */
  token_binding: string;
  /** The public URL. A server with another one does not take this connection's tokens. */
  audience: string;
  client_id: string;
  client_name: string;
  redirect_uri: string;
  rights: Right[];
  code_sha256: string;
  code_challenge: string;
  created_at: string;
}

/** An access token and a refresh token, stored in `oauth/pairs/ID/SERIAL.json`. The code gave the first pair. */
export interface TokenPair {
  format: 1;
  serial: number;
  access_sha256: string;
  refresh_sha256: string;
  /** Gives both tokens again, but only with the secret that they were exchanged for. */
  salt: string;
  issued_at: string;
}

/** What `token list` shows. */
export interface ConnectedClient {
  id: string;
  token: string;
  name: string;
  client_id: string;
  redirect_host: string;
  rights: Right[];
  created_at: string;
  refreshed_at: string;
}

export const bindingOf = (connectionId: string, tokenHash: string): string => hashOf(`${connectionId} ${tokenHash}`);

function missingText(record: Record<string, unknown>, keys: string[]): string | undefined {
  const key = keys.find((each) => typeof record[each] !== 'string');
  return key && `its "${key}" must be a text`;
}

function readConnection(json: unknown, name: string): OAuthConnection {
  checkRecord(json, 1, 'a connection', (record) => {
    if (record.id !== name || !ID.test(name)) return 'its "id" must be hex digits, and the name of the file';
    if (!Array.isArray(record.rights)) return 'its "rights" must be a list';
    if (!URL.canParse(String(record.redirect_uri))) return 'its "redirect_uri" must be a URI';
    const texts = ['token_binding', 'audience', 'client_id', 'client_name', 'code_sha256', 'code_challenge'];
    return missingText(record, [...texts, 'created_at', ...(record.token === null ? [] : ['token'])]);
  });
  return json as OAuthConnection;
}

function readPair(json: unknown, name: string): TokenPair {
  checkRecord(json, 1, 'a pair of tokens', (record) => {
    if (record.serial !== Number.parseInt(name, 10)) return 'its "serial" must be the name of the file';
    return missingText(record, ['access_sha256', 'refresh_sha256', 'salt', 'issued_at']);
  });
  return json as TokenPair;
}

/** Throws while files cannot be read, which is not the same as their being gone. */
function refreshed<Value>(mirror: Mirror<Value>): Mirror<Value> {
  mirror.refresh();
  if (mirror.shortage) throw mirror.shortage;
  return mirror;
}

export class ConnectionStore {
  readonly #connections: Mirror<OAuthConnection>;
  readonly #store: Store;
  /** Each connection has a collection of its own, so that a refresh costs the same however many others there are. */
  readonly #pairs: Map<string, Mirror<TokenPair>> = new Map();

  constructor(store: Store, onChange: (ids: string[]) => void = (): void => {}) {
    this.#store = store;
    this.#connections = store.mirror('oauth/connections', readConnection, (ids) => {
      for (const id of ids) this.#pairs.delete(id);
      onChange(ids);
    });
  }

  get all(): OAuthConnection[] {
    return [...this.#connections.records.values()];
  }

  /** Reads the connections that other processes have made or removed. Pairs are read whenever they are asked for. */
  refresh(): void {
    refreshed(this.#connections);
  }

  /** Takes up a connection and its pairs, which another instance may have written a moment ago. */
  catchUp(id: string): MaybePromise<void> {
    this.refresh();
    return andThen(this.#connections.rescan(id), () => (this.find(id) ? this.#pairsOf(id).rescan() : undefined));
  }

  /** Follows revocations by other processes, until `close`. */
  watch(): void {
    this.#connections.watch();
  }

  close(): void {
    this.#connections.close();
  }

  find(id: string): OAuthConnection | undefined {
    return this.#connections.records.get(id);
  }

  findPair(id: string, serial: number): TokenPair | undefined {
    return this.#pairsOf(id).records.get(String(serial));
  }

  newestPair(id: string): TokenPair | undefined {
    return [...this.#pairsOf(id).records.values()].sort((one, other) => other.serial - one.serial)[0];
  }

  madeWith(token: string | null): OAuthConnection[] {
    return this.all.filter((connection) => connection.token === token);
  }

  /** Whether the connection's code, or its newest refresh token, was not used in time. */
  isExpired({ id, created_at }: OAuthConnection): boolean {
    const pair = this.newestPair(id);
    const end = pair ? Date.parse(pair.issued_at) + IDLE_LIFETIME_MS : Date.parse(created_at) + CODE_LIFETIME_MS;
    return !(end > sharedNow());
  }

  connectedClients(tokens: ReadonlyMap<string, StoredToken>): ConnectedClient[] {
    this.refresh();
    const hasToken = ({ id, token, token_binding }: OAuthConnection): boolean => {
      if (token === null) return true;
      const stored = tokens.get(token);
      return stored !== undefined && !isExpired(stored) && bindingOf(id, firstHashOf(stored)) === token_binding;
    };
    const hasRight = (token: StoredToken | undefined, right: Right): boolean =>
      token === undefined || withImplied(token.rights).includes(right);
    return this.all
      .filter((connection) => this.newestPair(connection.id) && !this.isExpired(connection) && hasToken(connection))
      .sort((one, other) => (one.created_at < other.created_at ? -1 : 1))
      .map((connection) => ({
        id: connection.id,
        token: connection.token ?? 'PINION_TOKEN',
        name: connection.client_name,
        client_id: connection.client_id,
        redirect_host: redirectHost(connection.redirect_uri),
        rights: connection.rights.filter((right) => hasRight(tokens.get(connection.token ?? ''), right)),
        created_at: connection.created_at,
        refreshed_at: (this.newestPair(connection.id) as TokenPair).issued_at,
      }));
  }

  async add(connection: OAuthConnection): Promise<void> {
    await this.#connections.create(connection.id, connection);
  }

  /** Returns false if another request has made the pair with this serial. */
  addPair(id: string, pair: TokenPair): Promise<boolean> {
    return this.#pairsOf(id).create(String(pair.serial), pair);
  }

  async remove(id: string): Promise<void> {
    await this.#connections.remove(id);
    await this.#store.drop(`${PAIRS}/${id}`);
  }

  async removePairs(id: string, upToSerial: number): Promise<void> {
    const pairs = this.#pairsOf(id);
    const old = [...pairs.records.values()].filter(({ serial }) => serial <= upToSerial);
    for (const { serial } of old) await pairs.remove(String(serial));
  }

  /** Removes what has expired, and what a crash left. A connection with a file that cannot be read stays whole. */
  async sweep(): Promise<void> {
    // Listed first, so that a folder without its connection has outlived it.
    const folders = this.#store.collectionsIn(PAIRS);
    this.refresh();
    const isOrphan = (id: string): boolean => ID.test(id) && !this.find(id) && !this.#connections.damaged.has(id);
    const expired = this.all.filter((each) => this.isExpired(each) && this.#pairsOf(each.id).damaged.size === 0);
    for (const id of [...folders.filter(isOrphan), ...expired.map((each) => each.id)]) await this.remove(id);
  }

  #pairsOf(id: string): Mirror<TokenPair> {
    const pairs = this.#pairs.get(id) ?? this.#store.mirror(`${PAIRS}/${id}`, readPair);
    if (this.find(id)) this.#pairs.set(id, pairs);
    return refreshed(pairs);
  }
}
