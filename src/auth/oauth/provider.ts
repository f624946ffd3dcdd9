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
import { allowInsecureRequests, discoveryRequest, processDiscoveryResponse } from 'oauth4webapi';
import { log } from '../../base/log.ts';
import { AccessRefused } from '../credentials.ts';

/** Only those with a public key. */
const ALGORITHMS: string[] = 'RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519'.split(' ');
const TIME_LIMIT_MS = 5000;
/** Anyone can send a JWT with an unknown key, and each makes Pinion ask for the keys. They share one fetch in this long. */
const FETCH_GAP_MS = 1000;
/** For a provider whose clock is ahead. */
const CLOCK_TOLERANCE_S = 30;
export const KEYS_MAX_AGE_MS = 600_000;

export type Claims = JWTPayload & { sub: string; exp: number };

interface Discovered {
  issuer: string;
  keys: JWTVerifyGetKey;
}

const withoutSlash = (url: string): string => url.replace(/\/$/, '');

/** The operator's own authorization server, whose JWTs Pinion checks. It is first asked when one comes. */
export class Provider {
  readonly #issuer: string;
  readonly #audiences: string[];
  #discovered: Promise<Discovered> | undefined;
  /** When each kind of request may next be made. */
  readonly #nextAt = { metadata: 0, keys: 0 };
  #lastFailure: string | undefined;

  constructor(issuer: string, audiences: string[]) {
    this.#issuer = issuer;
    this.#audiences = audiences;
  }

  /** Gives `undefined` for a bad token. Rejects with `AccessRefused` if the provider cannot say. */
  async verify(token: string): Promise<Claims | undefined> {
    try {
      if (withoutSlash(String(decodeJwt(token).iss)) !== withoutSlash(this.#issuer)) return undefined;
      this.#discovered ??= this.#discover().catch((error: unknown) => {
        this.#discovered = undefined;
        throw this.#unavailable(error);
      });
      const { issuer, keys } = await this.#discovered;
      const { payload } = await jwtVerify(token, keys, {
        issuer,
        audience: this.#audiences,
        algorithms: ALGORITHMS,
        clockTolerance: CLOCK_TOLERANCE_S,
      });
      const { sub, exp = 0, cnf } = payload;
      // A token with `cnf` is bound to a key, and must not work as a bearer token.
      const isUsable = typeof sub === 'string' && sub !== '' && exp * 1000 > Date.now() && cnf === undefined;
      return isUsable ? (payload as Claims) : undefined;
    } catch (error) {
      if (error instanceof AccessRefused) throw error;
      return undefined;
    }
  }

  async #discover(): Promise<Discovered> {
    await this.#waitForTurn('metadata');
    const url = new URL(this.#issuer);
    const options = { signal: AbortSignal.timeout(TIME_LIMIT_MS), [allowInsecureRequests]: url.protocol === 'http:' };
    const read = async (algorithm: 'oidc' | 'oauth2'): ReturnType<typeof processDiscoveryResponse> =>
      processDiscoveryResponse(url, await discoveryRequest(url, { ...options, algorithm }));
    const { issuer, jwks_uri } = await read('oidc').catch((error: unknown) =>
      read('oauth2').catch(() => Promise.reject(error)),
    );
    if (!jwks_uri?.startsWith('https:') && !jwks_uri?.startsWith(url.protocol)) {
      throw new Error('its metadata has no https jwks_uri');
    }
    return { issuer, keys: this.#keysAt(new URL(jwks_uri)) };
  }

  #keysAt(url: URL): JWTVerifyGetKey {
    const keys = createRemoteJWKSet(url, {
      timeoutDuration: TIME_LIMIT_MS + FETCH_GAP_MS,
      cacheMaxAge: KEYS_MAX_AGE_MS,
      // During jose's own cooldown a token with a new key would be refused. Here it waits.
      cooldownDuration: 0,
      [customFetch]: async (address: string, options: RequestInit): Promise<Response> => {
        await this.#waitForTurn('keys');
        const response = await fetch(address, options);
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
