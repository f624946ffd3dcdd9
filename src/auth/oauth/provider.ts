import { setTimeout as sleep } from 'node:timers/promises';
import {
  createRemoteJWKSet,
  customFetch,
  decodeJwt,
  errors,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from 'jose';
import * as oauth from 'oauth4webapi';
import { sharedNow } from '../../base/clock.ts';
import { log } from '../../base/log.ts';
import { AccessRefused, badToken, expiredToken } from '../access-refused.ts';
import { namesOfIssuer, withoutSlash } from './issuers.ts';

/** Only algorithms with a public key. */
const ALGORITHMS: string[] = 'RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519'.split(' ');
const TIME_LIMIT_MS = 5000;
/** Anyone can send a JWT with an unknown key, and each makes Pinion ask for the keys. Such JWTs share one fetch in this long. */
const FETCH_GAP_MS = 1000;
/** For a provider whose clock is ahead. */
const CLOCK_TOLERANCE_S = 30;
/** Anyone can send a bad JWT, so each cause is logged once in this long. */
const LOG_GAP_MS = 60_000;
const MAX_SHOWN_LENGTH = 200;
export const KEYS_MAX_AGE_MS = 600_000;

export type Claims = JWTPayload & { sub: string; exp: number };

export interface ProviderRequest {
  signal?: AbortSignal;
}

export interface ProviderSettings {
  issuer: string;
  /** A token must be meant for one of these. */
  audiences: readonly string[];
  /** Gets a JSON document. */
  fetch(address: string, request: ProviderRequest): Promise<Response>;
}

const nowInSeconds = (): number => Math.floor(sharedNow() / 1000);

/** A claim is the sender's text, and must not drive the terminal that shows the log. */
function shown(claim: unknown): string {
  return (JSON.stringify(claim) ?? 'missing').slice(0, MAX_SHOWN_LENGTH).replace(/[^ -~]/g, '?');
}

/** Cognito's access tokens have no `aud`, and name the application in `client_id`. */
function audienceClaimOf({ aud, token_use }: JWTPayload): string {
  return aud === undefined && token_use === 'access' ? 'client_id' : 'aud';
}

/** The operator's own authorization server, whose JWTs Pinion checks. Nothing is fetched until a JWT comes. */
export class Provider {
  readonly #issuer: string;
  readonly #audiences: readonly string[];
  readonly #fetch: ProviderSettings['fetch'];
  #keys: Promise<JWTVerifyGetKey> | undefined;
  /** When each kind of request may next be made. */
  readonly #nextAt = { metadata: 0, keys: 0 };
  readonly #loggedAt: Map<string, number> = new Map();
  #lastFailure: string | undefined;

  constructor({ issuer, audiences, fetch }: ProviderSettings) {
    this.#issuer = issuer;
    this.#audiences = audiences;
    this.#fetch = fetch;
  }

  /** Rejects with an `AccessRefused` for a bad token, or if the provider cannot say. */
  async verify(token: string): Promise<Claims> {
    try {
      this.#checkIssuer(decodeJwt(token));
      this.#keys ??= this.#discover().catch((error: unknown) => {
        this.#keys = undefined;
        throw this.#unavailable(error);
      });
      const options = { algorithms: ALGORITHMS, clockTolerance: CLOCK_TOLERANCE_S, requiredClaims: ['exp'] };
      return this.#checkClaims((await jwtVerify(token, await this.#keys, options)).payload);
    } catch (error) {
      if (error instanceof AccessRefused) throw error;
      if (error instanceof errors.JWTExpired) throw this.#expired(error.payload);
      if (!(error instanceof errors.JWTClaimValidationFailed)) throw this.#refusal('signature', shown(String(error)));
      throw this.#refusal(`"${error.claim}" claim`, `${shown(error.payload[error.claim])}, at ${nowInSeconds()}`);
    }
  }

  #checkIssuer({ iss }: JWTPayload): void {
    if (typeof iss === 'string' && namesOfIssuer(this.#issuer).includes(withoutSlash(iss))) return;
    throw this.#refusal('"iss" claim', `${shown(iss)}, and --oauth-issuer is ${this.#issuer}`);
  }

  #checkClaims(claims: JWTPayload): Claims {
    const { sub, exp = 0, cnf } = claims;
    if (exp * 1000 <= sharedNow()) throw this.#expired(claims);
    const name = audienceClaimOf(claims);
    if (![claims[name]].flat().some((audience) => this.#audiences.includes(audience as string))) {
      const fix = 'If it stands for this server, add it to --oauth-audience';
      throw this.#refusal(`"${name}" claim`, `${shown(claims[name])}, and not ${this.#audiences[0]}. ${fix}`);
    }
    if (typeof sub !== 'string' || sub === '') throw this.#refusal('"sub" claim', shown(sub));
    if (cnf !== undefined) throw this.#refusal('"cnf" claim', 'the token is bound to a key, and is no bearer token');
    return claims as Claims;
  }

  #expired({ exp }: JWTPayload): AccessRefused {
    this.#report('"exp" claim', `${shown(exp)}, so it has expired at ${nowInSeconds()}`);
    return expiredToken('Refresh it, or sign in again');
  }

  /** The caller learns which part failed. Only the log says what the server expects. */
  #refusal(part: string, detail: string): AccessRefused {
    this.#report(part, detail);
    return badToken(`The token is not valid here, because of its ${part}. The server's log has more.`);
  }

  #report(part: string, detail: string): void {
    if (performance.now() - (this.#loggedAt.get(part) ?? -Infinity) < LOG_GAP_MS) return;
    this.#loggedAt.set(part, performance.now());
    log('warning', `a JWT was refused for its ${part}: ${detail}.`);
  }

  async #discover(): Promise<JWTVerifyGetKey> {
    await this.#waitForTurn('metadata');
    const url = new URL(this.#issuer);
    const options = {
      signal: AbortSignal.timeout(TIME_LIMIT_MS),
      [oauth.allowInsecureRequests]: url.protocol === 'http:',
      [oauth.customFetch]: this.#fetch,
    };
    const read = async (algorithm: 'oidc' | 'oauth2'): Promise<oauth.AuthorizationServer> => {
      const response = await oauth.discoveryRequest(url, { ...options, algorithm });
      if (response.status !== 200) throw new Error(`the request for its metadata got ${response.status}`);
      return (await response.json()) as oauth.AuthorizationServer;
    };
    const { issuer, jwks_uri } = await read('oidc').catch((error: unknown) =>
      read('oauth2').catch(() => Promise.reject(error)),
    );
    if (withoutSlash(String(issuer)) !== withoutSlash(this.#issuer)) {
      throw new Error(`its metadata names the issuer ${shown(issuer)}`);
    }
    if (!jwks_uri?.startsWith('https:') && !jwks_uri?.startsWith(url.protocol)) {
      throw new Error('its metadata has no https jwks_uri');
    }
    return this.#keysAt(new URL(jwks_uri));
  }

  #keysAt(url: URL): JWTVerifyGetKey {
    const keys = createRemoteJWKSet(url, {
      timeoutDuration: TIME_LIMIT_MS + FETCH_GAP_MS,
      cacheMaxAge: KEYS_MAX_AGE_MS,
      // During jose's own cooldown a token with a new key would be refused. Here it waits.
      cooldownDuration: 0,
      [customFetch]: async (address: string, options: ProviderRequest): Promise<Response> => {
        await this.#waitForTurn('keys');
        const response = await this.#fetch(address, options);
        if (response.ok) this.#lastFailure = undefined;
        return response;
      },
    });
    const isTokensFault = (error: unknown): boolean =>
      error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys;
    return (header, token) =>
      keys(header, token).catch((error: unknown) => {
        throw isTokensFault(error) ? error : this.#unavailable(error);
      });
  }

  async #waitForTurn(kind: 'metadata' | 'keys'): Promise<void> {
    const waitMs = this.#nextAt[kind] - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    this.#nextAt[kind] = performance.now() + FETCH_GAP_MS;
  }

  /** Not a 401, on which a client would throw a good token away. */
  #unavailable(error: unknown): AccessRefused {
    const { message, cause } = error as Error;
    const failure = cause instanceof Error ? `${message}: ${cause.message}` : message;
    if (failure !== this.#lastFailure)
      log('warning', `cannot get the keys of --oauth-issuer ${this.#issuer}: ${failure}`);
    this.#lastFailure = failure;
    return new AccessRefused(503, 'The token cannot be checked, because its provider does not answer. Try again.');
  }
}
