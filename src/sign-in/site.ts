import { ConnectionStore } from '../auth/oauth/connection-store.ts';
import { firstHashOf, hashOf, isExpired, type StoredToken, tokensIn } from '../auth/tokens.ts';
import { Lock } from '../base/lock.ts';
import { log } from '../base/log.ts';
import type { Owner } from '../core/caller.ts';
import type { Report } from '../core/occurrence.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { Mirror, Store } from '../store/store.ts';
import type { Site } from '../transport/http/site.ts';
import { endSignIns } from './ending.ts';
import type { SignInFile } from './oauth/sign-in-file.ts';
import type { HttpCallers, SignIns } from './sign-ins.ts';
import { WebPages } from './web-pages.ts';

const OWNER = 'PINION_TOKEN';
/** A stored token's name, and the start of its hash. */
const OF_TOKEN = /^([\w.@-]+)#([\da-f]{8})(?:\/|$)/;
/** The id of an OAuth client's connection, which follows the name of the token that made it. */
const OF_CONNECTION = /[#/]([\da-f]{16})$/;
/** A token that expires changes no file. */
const SWEEP_EVERY_MS = 60_000;
const LAPSE_MS = 30 * 86_400_000;

interface SignInSiteOptions {
  store: Store;
  publicUrl: string;
  /** Where Pinion listens. */
  url(): string;
  ownerToken: string | undefined;
  report?: Report;
  /** The site stops its work when this ends. */
  lifetime: Owner;
}

/** Sign-in for callers over HTTP: the pages under /sign-in/, and the end of sign-ins whose credentials have ended. */
export class SignInSite implements HttpCallers {
  readonly pages: Site;
  readonly #signIns: SignIns;
  readonly #gateway: Gateway;
  readonly #options: SignInSiteOptions;
  readonly #owner: string;
  readonly #tokens: Mirror<StoredToken>;
  readonly #connections: ConnectionStore;
  readonly #sweeps: Lock = new Lock();

  constructor(signIns: SignIns, gateway: Gateway, options: SignInSiteOptions) {
    const { store, publicUrl, ownerToken, lifetime } = options;
    this.#signIns = signIns;
    this.#gateway = gateway;
    this.#options = options;
    this.pages = new WebPages(signIns, gateway, this, publicUrl, options.report);
    // Parentheses keep the owner's name apart from any stored token's name.
    this.#owner = `(${OWNER})#${hashOf(ownerToken ?? '').slice(0, 8)}`;
    this.#tokens = tokensIn(store, () => this.#sweep());
    this.#connections = new ConnectionStore(store, () => this.#sweep());
    if (publicUrl) this.#connections.watch();
    this.#tokens.watch();
    this.#tokens.refresh();
    this.#sweep();
    const sweeps = setInterval(() => this.#sweep(), SWEEP_EVERY_MS).unref();
    lifetime.onEnd(() => {
      clearInterval(sweeps);
      this.#tokens.close();
      this.#connections.close();
    });
  }

  get origin(): string {
    return new URL(this.#options.publicUrl || this.#options.url()).origin;
  }

  credentialOf(callerId: string): string {
    return callerId === OWNER ? this.#owner : callerId;
  }

  hasEnded(credential: string): boolean {
    return this.#hasTokenEnded(credential) || this.#isDisconnected(credential);
  }

  /** A token whose file cannot be read for the moment has not ended. */
  #hasTokenEnded(credential: string): boolean {
    const [, name, hash = ''] = OF_TOKEN.exec(credential) ?? [];
    if (name === undefined) return false;
    const holds = (): boolean => {
      const token = this.#tokens.records.get(name);
      return token ? firstHashOf(token).startsWith(hash) && !isExpired(token) : this.#tokens.damaged.has(name);
    };
    this.#tokens.refresh();
    if (holds()) return false;
    this.#tokens.refresh(name);
    return !holds() && this.#tokens.shortage === undefined;
  }

  #isDisconnected(credential: string): boolean {
    const [, id] = OF_CONNECTION.exec(credential) ?? [];
    if (id === undefined) return false;
    try {
      this.#connections.refresh();
    } catch {
      // The folder cannot be read for the moment, which does not say that the connection is gone.
      return false;
    }
    return this.#connections.find(id) === undefined;
  }

  /** Whether the file's credential has ended, or may have and is long unused. */
  async #isOrphan(file: SignInFile): Promise<boolean> {
    const credential = file.readIfWhole()?.credential;
    if (credential === undefined) return false;
    if (this.hasEnded(credential)) return true;
    // Nothing tells Pinion when a JWT's user has left, or when no instance has a PINION_TOKEN any more.
    const isOtherOwner = credential.startsWith(`(${OWNER})`) && credential !== this.#owner;
    if (credential.startsWith('jwt:') || isOtherOwner) return (await file.unusedMs()) > LAPSE_MS;
    // Another instance, with another PINION_TOKEN, cannot know that this one still holds.
    file.noteUse();
    return false;
  }

  async #removeEnded(id: string): Promise<void> {
    const files: SignInFile[] = [];
    for (const file of this.#signIns.filesOf(id)) if (await this.#isOrphan(file)) files.push(file);
    await endSignIns({ signIns: this.#signIns, id, config: this.#gateway.find(id)?.config }, files);
    for (const file of files) this.#signIns.forget(file);
  }

  #sweep(): void {
    this.#sweeps
      .run(() => Promise.all(this.#signIns.serverIds().map((id) => this.#removeEnded(id))))
      .catch(({ message }: Error) => log('warning', `the sign-ins of ended credentials are not deleted: ${message}`));
  }
}
