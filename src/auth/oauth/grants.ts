// What Pinion does as an authorization server: it gives a code for a consent, and tokens for a code or a refresh token.

import { createHash } from 'node:crypto';
import { sharedNow } from '../../base/clock.ts';
import { log } from '../../base/log.ts';
import type { Right } from '../../core/rights.ts';
import type { TokenLogin } from '../credentials.ts';
import { hashOf } from '../tokens.ts';
import type { Client } from './client.ts';
import { ACCESS_LIFETIME_MS, type ConnectionCallers } from './connection-callers.ts';
import { bindingOf, type ConnectionStore, type OAuthConnection } from './connection-store.ts';
import { OAuthError } from './oauth-error.ts';
import { registrationOf } from './registration.ts';
import { newCode, parseSecret, randomText, type Secret, successorsOf } from './secrets.ts';

const MAX_CONNECTIONS = 256;
/** A client may repeat a refresh for this long: its answer was lost, or two of its requests refreshed at once. */
const REPEAT_MS = 120_000;
/** Requests that are on their way still carry an earlier access token. */
const KEPT_PAIRS = 4;
const VERIFIER = /^[\w.~-]{43,128}$/;

interface Consent {
  login: TokenLogin;
  client: Client;
  redirectUri: string;
  codeChallenge: string;
  rights: Right[];
}

export interface TokenResponse {
  access_token: string;
  token_type: 'Bearer';
  expires_in: number;
  refresh_token: string;
  scope: string;
}

const invalidGrant = (problem: string): OAuthError => new OAuthError('invalid_grant', `${problem}. Sign in again.`);

export class Grants {
  readonly #callers: ConnectionCallers;
  readonly #store: ConnectionStore;
  readonly #audience: string;
  /** The last job of each queue. */
  readonly #queues: Map<string, Promise<unknown>> = new Map();

  constructor(callers: ConnectionCallers, audience: string) {
    this.#callers = callers;
    this.#store = callers.store;
    this.#audience = audience;
  }

  /** Gives `undefined` for an id that is not a registration's, or whose registration has expired. */
  registeredClient(id: string): Client | undefined {
    const client = registrationOf(id);
    if (!client?.isExpired) return client;
    this.#store.refresh();
    const isConnected = this.#store.all.some((each) => each.client_id === id && this.#callers.loginOf(each));
    return isConnected ? client : undefined;
  }

  issueCode({ login, client, redirectUri, codeChallenge, rights }: Consent): Promise<string> {
    return this.#inTurn(login.hash, async () => {
      this.#callers.followStore();
      this.#store.refresh();
      const token = login.stored?.name ?? null;
      const isOwn = ({ id, token_binding }: OAuthConnection): boolean => bindingOf(id, login.hash) === token_binding;
      const isFull = (): boolean => this.#store.madeWith(token).filter(isOwn).length >= MAX_CONNECTIONS;
      if (isFull()) await this.#store.sweep();
      if (isFull()) {
        const fix = 'End one with pinion token revoke, or use another token';
        throw new OAuthError('access_denied', `This token has ${MAX_CONNECTIONS} clients, the limit. ${fix}.`, 403);
      }
      const code = newCode();
      await this.#store.add({
        format: 1,
        id: code.connectionId,
        token,
        token_binding: bindingOf(code.connectionId, login.hash),
        audience: this.#audience,
        client_id: client.id,
        client_name: client.name,
        redirect_uri: redirectUri,
        rights,
        code_sha256: hashOf(code.text),
        code_challenge: codeChallenge,
        created_at: new Date(sharedNow()).toISOString(),
      });
      return code.text;
    });
  }

  /** `redirectUri` may be left out, as OAuth 2.1 allows. */
  async redeem(text: string, clientId: string, verifier: string, redirectUri?: string): Promise<TokenResponse> {
    const code = parseSecret(text);
    if (code?.kind !== 'code') throw invalidGrant('This is not a code');
    return this.#inTurn(code.connectionId, async () => {
      await this.#store.catchUp(code.connectionId);
      const connection = this.#connectionOf(code, clientId);
      if (connection.code_sha256 !== hashOf(text)) throw invalidGrant('The code is not valid');
      const challenge = createHash('sha256').update(verifier).digest('base64url');
      if (!VERIFIER.test(verifier) || challenge !== connection.code_challenge) {
        throw invalidGrant('The code_verifier does not match the code_challenge');
      }
      if (redirectUri !== undefined && redirectUri !== connection.redirect_uri) {
        throw invalidGrant('The redirect_uri is not the one that the code was sent to');
      }
      const isFirstUse = this.#store.newestPair(connection.id) === undefined && (await this.#exchange(code));
      if (!isFirstUse) throw await this.#endForReuse(connection, 'code');
      return this.#respond(code, clientId);
    });
  }

  async refresh(text: string, clientId: string): Promise<TokenResponse> {
    const token = parseSecret(text);
    if (token?.kind !== 'refresh') throw invalidGrant('This is not a refresh token');
    return this.#inTurn(token.connectionId, async () => {
      await this.#store.catchUp(token.connectionId);
      const connection = this.#connectionOf(token, clientId);
      const newest = this.#store.newestPair(connection.id);
      if (newest === undefined || !this.#isIssued(token)) throw invalidGrant('The refresh token is not valid');
      const isRepeat = token.serial + 1 === newest.serial && sharedNow() < Date.parse(newest.issued_at) + REPEAT_MS;
      if (token.serial === newest.serial) {
        // If another instance gets there first, its pair is the answer.
        await this.#exchange(token);
        await this.#store.removePairs(connection.id, token.serial + 1 - KEPT_PAIRS);
      } else if (!isRepeat) throw await this.#endForReuse(connection, 'refresh token');
      return this.#respond(token, clientId);
    });
  }

  /** Either token ends its whole connection. A token that is not known is no error (RFC 7009). */
  async revoke(text: string, clientId: string | undefined): Promise<void> {
    const token = parseSecret(text);
    if (token === undefined) return;
    await this.#store.catchUp(token.connectionId);
    const connection = this.#store.find(token.connectionId);
    if (connection === undefined || !this.#isIssued(token)) return;
    if (clientId !== undefined && clientId !== connection.client_id) {
      throw new OAuthError('invalid_grant', 'The token was issued to another client.');
    }
    await this.#inTurn(connection.id, () => this.#store.remove(connection.id));
  }

  #isIssued({ text, kind, connectionId, serial }: Secret): boolean {
    const pair = this.#store.findPair(connectionId, serial);
    if (pair) return hashOf(text) === (kind === 'access' ? pair.access_sha256 : pair.refresh_sha256);
    return kind === 'refresh' && serial > 0 && serial < (this.#store.newestPair(connectionId)?.serial ?? 0);
  }

  #connectionOf({ connectionId }: Secret, clientId: string): OAuthConnection {
    this.#callers.followStore();
    this.#store.refresh();
    const connection = this.#store.find(connectionId);
    if (connection === undefined || this.#store.isExpired(connection) || !this.#callers.loginOf(connection)) {
      throw invalidGrant('The connection or its token has expired, or was revoked');
    }
    if (connection.client_id !== clientId) throw invalidGrant('This was issued to another client');
    return connection;
  }

  /** Returns false if the secret has been exchanged already. */
  async #exchange(spent: Secret): Promise<boolean> {
    const salt = randomText();
    const { access, refresh } = successorsOf(spent, salt);
    try {
      return await this.#store.addPair(spent.connectionId, {
        format: 1,
        serial: spent.serial + 1,
        access_sha256: hashOf(access),
        refresh_sha256: hashOf(refresh),
        salt,
        issued_at: new Date(sharedNow()).toISOString(),
      });
    } catch (error) {
      // A revocation elsewhere takes the folder away.
      this.#store.refresh();
      throw this.#store.find(spent.connectionId) ? error : invalidGrant('The connection was revoked');
    }
  }

  #respond(spent: Secret, clientId: string): TokenResponse {
    // The connection may have been revoked while the pair was written.
    const connection = this.#connectionOf(spent, clientId);
    const pair = this.#store.findPair(connection.id, spent.serial + 1);
    if (pair === undefined) throw invalidGrant('The connection was revoked');
    const { access, refresh } = successorsOf(spent, pair.salt);
    const { caller } = this.#callers.loginOf(connection) as TokenLogin;
    return {
      access_token: access,
      token_type: 'Bearer',
      expires_in: Math.round((Date.parse(pair.issued_at) + ACCESS_LIFETIME_MS - sharedNow()) / 1000),
      refresh_token: refresh,
      scope: connection.rights.filter((right) => caller.rights.has(right)).join(' '),
    };
  }

  /** Two parties hold the secret, and there is no telling which is the thief. */
  async #endForReuse({ id, client_name }: OAuthConnection, what: string): Promise<OAuthError> {
    await this.#store.remove(id);
    log('warning', `the client ${id} (${client_name}) was disconnected, because its ${what} was used twice.`);
    return invalidGrant(`The ${what} has been used before, so the connection was ended`);
  }

  /** Each token and each connection has one write at a time, so that none can keep the disk to itself. */
  #inTurn<Result>(queue: string, job: () => Promise<Result>): Promise<Result> {
    const result = (this.#queues.get(queue) ?? Promise.resolve()).then(job);
    const leave = (): void => {
      if (this.#queues.get(queue) === done) this.#queues.delete(queue);
    };
    const done: Promise<void> = result.then(leave, leave);
    this.#queues.set(queue, done);
    return result;
  }
}
