import { isDeepStrictEqual } from 'node:util';
import { log } from '../../base/log.ts';
import { type BearerChallenge, unionOf } from './challenge.ts';
import { hasPassed, type OAuthLogin, type SignInRecord } from './record.ts';
import { type OAuthTarget, SignInFailure } from './settings.ts';
import type { SignInFile } from './sign-in-file.ts';

/** A remote that refuses a token which is new would refuse the next too, so none is fetched for this long. */
const FUTILE_MS = 30_000;

/** The tokens of one credential, or of a shared server, for one remote. */
export class SignIn {
  readonly target: OAuthTarget;
  readonly file: SignInFile;
  /** What the file holds before anything has happened. */
  readonly blank: SignInRecord;
  /** False once the server has been removed, or has settings that use another file. */
  readonly #isWanted: () => boolean;
  #renewal: { of: string | undefined; done: Promise<void> } | undefined;
  #futile: { token: string | undefined; until: number } | undefined;

  constructor(target: OAuthTarget, file: SignInFile, blank: SignInRecord, isWanted: () => boolean) {
    this.#isWanted = isWanted;
    this.target = target;
    this.file = file;
    this.blank = blank;
  }

  /** The stored login, if it has a token. */
  get login(): OAuthLogin | undefined {
    const login = this.file.read()?.login;
    return login?.access_token === undefined ? undefined : login;
  }

  get needsNoPerson(): boolean {
    return this.target.oauth.grant === 'client_credentials';
  }

  /** Whether no request is sent without a token. */
  get isRequired(): boolean {
    return this.target.isApi === true && Object.keys(this.target.oauth).length > 0;
  }

  update(change: (record: SignInRecord) => Promise<Partial<SignInRecord> | undefined>): Promise<void> {
    return this.file.update(async (record = this.blank) => {
      const changes = await change(record);
      return changes && { ...record, ...changes };
    });
  }

  /** Stores a new sign-in, unless the server went while the person was in the browser. */
  async save(login: OAuthLogin): Promise<void> {
    let old: OAuthLogin | undefined;
    if (this.#isWanted()) {
      await this.update(async (record) => {
        old = record.login;
        return { login, wanted_scopes: undefined, link: undefined };
      });
      await this.revokeReplaced(old, login);
      // A removal that begins after this look finds the file.
      if (this.#isWanted()) return;
      await this.file.remove();
    }
    await this.#revoke(login);
    throw new SignInFailure('the server was removed or changed meanwhile, so no token was kept. See pinion mcp list');
  }

  /** Some providers end all that a person gave a client along with one token, so the new ones must be another's. */
  async revokeReplaced(old: OAuthLogin | undefined, login: OAuthLogin): Promise<void> {
    const wasRegisteredForIt = old?.client.redirect_uri !== undefined;
    if (wasRegisteredForIt && old.client.client_id !== login.client.client_id) await this.#revoke(old);
  }

  /** If the refresh fails, the token may yet be good, and the remote will tell. */
  async refreshIfDue(): Promise<void> {
    const { login } = this;
    if (hasPassed(login?.refresh_at)) await this.renew(login?.access_token).catch(() => {});
  }

  /** Replaces this token, unless another call or process has. The new one is on the disk before anything uses it. */
  renew(token: string | undefined): Promise<void> {
    if (this.#renewal && this.#renewal.of === token) return this.#renewal.done;
    if (!this.needsNoPerson && this.login?.refresh_token === undefined) return Promise.resolve();
    const isFutile = this.#futile && this.#futile.token === token && performance.now() < this.#futile.until;
    if (isFutile && !hasPassed(this.login?.refresh_at)) return Promise.resolve();
    const done = this.update((record) => this.#renewed(record, token)).finally(() => {
      if (this.#renewal?.done === done) this.#renewal = undefined;
    });
    this.#renewal = { of: token, done };
    return done;
  }

  refusedWhileNew(token: string | undefined): void {
    this.#futile = { token, until: performance.now() + FUTILE_MS };
  }

  /** Keeps what a 401 said for the next sign-in, which another process may make. */
  noteChallenge({ resource_metadata, scopes }: BearerChallenge): Promise<void> {
    return this.#note(() => ({ challenge: { resource_metadata, scopes } }));
  }

  async forgetChallenge(): Promise<void> {
    if (this.file.read()?.challenge) await this.#note(() => ({ challenge: undefined }));
  }

  noteWanted(scopes: string[]): Promise<void> {
    return this.#note((record) => ({ wanted_scopes: unionOf(record.wanted_scopes, scopes) }));
  }

  async #revoke(login: OAuthLogin): Promise<void> {
    const { revoke } = await import('./grants.ts');
    await revoke(this.target, login).catch(({ message }: Error) =>
      log('warning', `unused tokens for the server ${this.target.id} were not revoked: ${message}.`),
    );
  }

  async #note(changesTo: (record: SignInRecord) => Partial<SignInRecord>): Promise<void> {
    const news = (record: SignInRecord): Partial<SignInRecord> | undefined => {
      const changes = changesTo(record);
      return isDeepStrictEqual(JSON.parse(JSON.stringify({ ...record, ...changes })), record) ? undefined : changes;
    };
    if (news(this.file.read() ?? this.blank) === undefined) return;
    await this.update(async (record) => news(record)).catch(({ message }: Error) =>
      log('warning', `what the server ${this.target.id} asks of a sign-in could not be stored: ${message}`),
    );
  }

  async #renewed(record: SignInRecord, token: string | undefined): Promise<Partial<SignInRecord> | undefined> {
    const { login } = record;
    if (login?.access_token !== token) return undefined;
    const { clientCredentials, refresh } = await import('./grants.ts');
    if (this.needsNoPerson) return { login: await clientCredentials(this.target, record), wanted_scopes: undefined };
    return login?.refresh_token === undefined ? undefined : { login: await refresh(this.target, login) };
  }
}
