// Dynamic client registration (RFC 7591). A client's id holds its whole registration, so the server stores nothing:
// a flood can fill no table and evict no one, and every instance knows every client. The id needs no signature,
// since whoever could forge one could as well register it.

import { randomBytes } from 'node:crypto';
import { sharedNow } from '../../base/clock.ts';
import type { JsonObject } from '../../base/json.ts';
import { hashOf } from '../tokens.ts';
import { type Client, displayName, readClientMetadata } from './client.ts';

/** The 1 is the format. Clients keep their ids, so every later release must read it. */
const CLIENT_ID = /^pinion1\.([\w-]{1,2000})\.([\da-f]{8})$/;
const LIFETIME_S = 30 * 86_400;

type Packed = [issuedAt: number, nonce: string, name: string, ...redirectKeys: string[]];

export interface Registration extends Client {
  /** An expired client makes no new connection, unless it still has one. */
  isExpired: boolean;
}

/** Tells an id that was cut or mistyped from a whole one. */
const checksumOf = (payload: string): string => hashOf(payload).slice(0, 8);

/** Gives the response. Every client is a public one, whatever it asked for: PKCE protects its code. */
export function register(metadata: unknown): JsonObject {
  const { name, redirectKeys } = readClientMetadata(metadata);
  const issuedAt = Math.floor(sharedNow() / 1000);
  const packed: Packed = [issuedAt, randomBytes(6).toString('base64url'), name, ...redirectKeys];
  const payload = Buffer.from(JSON.stringify(packed)).toString('base64url');
  return {
    client_id: `pinion1.${payload}.${checksumOf(payload)}`,
    client_id_issued_at: issuedAt,
    client_name: name,
    redirect_uris: (metadata as JsonObject).redirect_uris,
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: 'none',
  };
}

export function registrationOf(id: string): Registration | undefined {
  const [, payload, checksum] = CLIENT_ID.exec(id) ?? [];
  if (payload === undefined || checksum !== checksumOf(payload)) return undefined;
  try {
    const [issuedAt, , name, ...redirectKeys] = JSON.parse(Buffer.from(payload, 'base64url').toString()) as Packed;
    const isExpired = !(Math.abs(sharedNow() / 1000 - issuedAt) < LIFETIME_S);
    return { id, name: displayName(name), redirectKeys, isExpired };
  } catch {
    return undefined;
  }
}
