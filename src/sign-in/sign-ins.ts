import { SIGN_INS, signInsOf } from '../gateway/accounts/collection.ts';
import { isForEachCaller, LOCAL } from '../gateway/accounts/whose.ts';
import { digest } from '../gateway/catalog/names.ts';
import { mayUseOAuth, type ServerConfig } from '../gateway/settings/format.ts';
import { expandConfig } from '../gateway/settings/secrets.ts';
import type { Mirror, Store } from '../store/store.ts';
import { Authorizer } from './oauth/authorizer.ts';
import type { LoopbackLogin } from './oauth/loopback.ts';
import { readSignIn, type SignInRecord } from './oauth/record.ts';
import { SignIn } from './oauth/sign-in.ts';
import { SignInFile } from './oauth/sign-in-file.ts';

/** What only a Pinion that serves HTTP knows of its callers. */
export interface HttpCallers {
  /** Where their browsers reach it. */
  readonly origin: string;
  /** A name for a caller's credential that no later credential will have. */
  credentialOf(callerId: string): string;
  hasEnded(credential: string): boolean;
}

/** Gives `undefined` unless this Pinion serves HTTP. */
type FindHttpCallers = () => Promise<HttpCallers> | undefined;

/** A server's settings as they are on disk at this moment, which another process may just have changed. */
type ConfigNow = (id: string) => ServerConfig | undefined;

const nameFor = (...parts: unknown[]): string => digest(JSON.stringify(parts)).slice(0, 32);

/** A credential as people know it, without the part of its token's hash. */
export const shownName = (credential: string): string => credential.replace(/#[\da-f]{8}(?=\/|$)/, '');

export const nameOf = ({ file }: SignIn): string => file.name;

/** Finds the sign-ins in the store. A record's name is a digest of its URL, its client and its credential. */
export class SignIns {
  /** The local caller's sign-ins that wait for a browser, by their files. */
  readonly loopbacks: Map<SignInFile, Promise<LoopbackLogin>> = new Map();
  /** The requests to open a link that a caller's client has been sent, by their files. */
  readonly questions: Map<SignInFile, { endsAt: number }> = new Map();
  readonly httpCallers: FindHttpCallers;
  readonly #configNow: ConfigNow | undefined;
  readonly #store: Store;
  /** By server. */
  readonly #mirrors: Map<string, Mirror<SignInRecord>> = new Map();
  readonly #files: Map<string, SignInFile> = new Map();

  constructor(store: Store, httpCallers: FindHttpCallers, configNow?: ConfigNow) {
    this.#configNow = configNow;
    this.#store = store;
    this.httpCallers = httpCallers;
  }

  /** `undefined` for a server that does not use OAuth. Throws if its settings refer to a variable that is not set. */
  ofCredential(stored: ServerConfig, credential: string | undefined): SignIn | undefined {
    if (stored.url === undefined) return undefined;
    const config = expandConfig(stored);
    if (!mayUseOAuth(config)) return undefined;
    const { id, headers = {}, oauth = {} } = config;
    const url = new URL(config.url as string);
    const endpoint = oauth.token_endpoint ? [oauth.token_endpoint] : [];
    const target = nameFor(url.href, oauth.client_id, oauth.grant === 'client_credentials', ...endpoint);
    const file = this.#fileOf(id, nameFor(target, credential));
    const isWanted = (): boolean => {
      const now = this.#configNow ? this.#configNow(id) : stored;
      if (now === undefined || isForEachCaller(now) !== (credential !== undefined)) return false;
      return this.ofCredential(now, credential)?.file.path === file.path;
    };
    return new SignIn(
      { id, url, headers, oauth, isApi: config.openapi !== undefined },
      file,
      { format: 1, credential, target },
      isWanted,
    );
  }

  async ofCaller(config: ServerConfig, callerId: string): Promise<SignIn | undefined> {
    if (!isForEachCaller(config)) return this.ofCredential(config, undefined);
    const callers = callerId === LOCAL ? undefined : await this.httpCallers();
    return this.ofCredential(config, callers?.credentialOf(callerId) ?? callerId);
  }

  /** The sign-in that a link or a redirect names, if it is for the server as that is now. */
  async named(config: ServerConfig, name: string): Promise<SignIn | undefined> {
    const mirror = this.#mirrorOf(config.id);
    // Another instance may have taken the last step a moment ago.
    await mirror.rescan(name);
    const record = new SignInFile(mirror, name).readIfWhole();
    if (record === undefined || isForEachCaller(config) !== (record.credential !== undefined)) return undefined;
    const signIn = this.ofCredential(config, record.credential);
    return signIn && nameOf(signIn) === name ? signIn : undefined;
  }

  /** What a connection signs in with. The connection that lists a scoped server's tools may have to borrow a caller's. */
  async ofChild(config: ServerConfig): Promise<{ signIn: SignIn | undefined; isBorrowed: boolean }> {
    const own = await this.ofCaller(config, config.caller ?? LOCAL);
    const mayBorrow = own && isForEachCaller(config) && config.caller === undefined && !own.login;
    const lender = mayBorrow ? await this.#firstToSignIn(config.id, own.blank.target) : undefined;
    return { signIn: lender ? this.ofCredential(config, lender) : own, isBorrowed: lender !== undefined };
  }

  async authorizerFor(config: ServerConfig): Promise<{ authorizer: Authorizer | undefined; isBorrowed: boolean }> {
    const { signIn, isBorrowed } = await this.ofChild(config);
    return { authorizer: signIn && new Authorizer(signIn), isBorrowed };
  }

  /** Whether the server is known to want a sign-in that it lacks, or that this caller does. Asks only the disk. */
  async isMissing(config: ServerConfig, callerId: string | undefined): Promise<boolean> {
    const listing = (await this.ofChild(config)).signIn;
    const own = callerId === undefined ? listing : await this.ofCaller(config, callerId);
    if (own === undefined || own.needsNoPerson || own.login) return false;
    return own.isRequired || [own, listing].some((each) => each?.file.read()?.challenge ?? each?.file.read()?.login);
  }

  /** The servers that have a collection of sign-ins. */
  serverIds(): string[] {
    return this.#store.collectionsIn(SIGN_INS);
  }

  filesOf(id: string): SignInFile[] {
    const mirror = this.#mirrorOf(id);
    mirror.refresh();
    return [...mirror.records.keys(), ...mirror.damaged.keys()].map((name) => this.#fileOf(id, name));
  }

  /** The tokens that have been read, which no record may show. */
  get tokens(): string[] {
    const records = [...this.#mirrors.values()].flatMap((mirror) => [...mirror.records.values()]);
    return records.flatMap(({ login }) => [login?.access_token, login?.refresh_token].flatMap((token) => token ?? []));
  }

  get isChanging(): boolean {
    return [...this.#files.values()].some(({ changes }) => changes.isHeld);
  }

  forget(file: SignInFile): void {
    this.#files.delete(file.path);
  }

  /** Waits for a refresh that is under way, whose answer holds the only copy of the next token. */
  async close(): Promise<void> {
    for (const login of this.loopbacks.values()) login.then((open) => open.close()).catch(() => {});
    while (this.isChanging)
      await Promise.all([...this.#files.values()].map(({ changes }) => changes.run(async () => {})));
  }

  #mirrorOf(id: string): Mirror<SignInRecord> {
    const mirror = this.#mirrors.get(id) ?? this.#store.mirror(signInsOf(id), readSignIn);
    this.#mirrors.set(id, mirror);
    return mirror;
  }

  #fileOf(id: string, name: string): SignInFile {
    const mirror = this.#mirrorOf(id);
    const file = this.#files.get(mirror.placeOf(name)) ?? new SignInFile(mirror, name);
    this.#files.set(file.path, file);
    return file;
  }

  async #firstToSignIn(id: string, target: string): Promise<string | undefined> {
    const callers = await this.httpCallers();
    if (callers === undefined) return undefined;
    const lenders = this.filesOf(id).flatMap((file) => {
      const { credential, login, target: its } = file.readIfWhole() ?? {};
      const canLend = its === target && credential && login?.access_token && !callers.hasEnded(credential);
      return canLend ? [{ credential, since: Date.parse(login.signed_in_at) }] : [];
    });
    return lenders.sort((one, other) => one.since - other.since)[0]?.credential;
  }
}
