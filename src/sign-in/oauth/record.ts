// The file that holds one sign-in. Every later release must read every format that was ever written.

import type { AuthorizationServer, Client } from 'oauth4webapi';
import { sharedNow } from '../../base/clock.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { checkRecord } from '../../store/format.ts';
import type { BearerChallenge } from './challenge.ts';

const NEWEST_FORMAT = 1;

export interface OAuthClient extends Client {
  /** Only a client that Pinion registered has a secret, a method and a redirect here. Others' stay in the settings. */
  client_secret?: string;
  token_endpoint_auth_method?: string;
  redirect_uri?: string;
}

/** Who issues the tokens, to whom, and for what. */
export interface OAuthGrant {
  authorization_server: AuthorizationServer;
  client: OAuthClient;
  resource: string;
  /** The scopes that were asked for. */
  scopes: string[];
}

export interface OAuthLogin extends OAuthGrant {
  /** New with each sign-in, and kept by a refresh. */
  id: string;
  signed_in_at: string;
  granted_scopes: string[];
  /** Both tokens are gone once the authorization server has ended the sign-in. */
  access_token?: string;
  refresh_token?: string;
  refresh_at?: string;
}

/** A sign-in that waits for the browser to come back. */
export interface Flow extends OAuthGrant {
  state: string;
  code_verifier: string;
  redirect_uri: string;
}

export interface SignInRecord {
  format: 1;
  /** Whose sign-in this is. A shared server's has no credential. */
  credential?: string;
  /** A digest of the URL and the client that the sign-in is for. */
  target: string;
  login?: OAuthLogin;
  /** What the remote said with its last 401. */
  challenge?: BearerChallenge;
  /** What the remote has asked for since the last sign-in. */
  wanted_scopes?: string[];
  link?: { secret: string; origin: string; expires_at: string };
  /** `browser` is the cookie of the browser that began it. */
  flow?: Flow & { browser: string; expires_at: string };
}

function problemIn({ target, login }: JsonObject): string | undefined {
  const isWhole =
    login === undefined ||
    (isObject(login) &&
      [login.authorization_server, login.client].every(isObject) &&
      [login.scopes, login.granted_scopes].every(Array.isArray));
  return typeof target === 'string' && isWhole ? undefined : 'it is not a sign-in';
}

export function readSignIn(json: unknown): SignInRecord {
  checkRecord(json, NEWEST_FORMAT, 'a sign-in', problemIn);
  return json as SignInRecord;
}

export const hasPassed = (time: string | undefined): boolean => time !== undefined && Date.parse(time) <= sharedNow();

export const timeIn = (ms: number): string => new Date(sharedNow() + ms).toISOString();
