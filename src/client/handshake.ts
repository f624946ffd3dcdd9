// Agrees a revision of MCP with another server. Modern servers answer `server/discover`, and legacy ones `initialize`.
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { VERSION } from '../base/product.ts';
import { withTimeout } from '../base/waiting.ts';
import { McpError } from '../core/errors.ts';
import { RELAYED } from '../protocol/capabilities.ts';
import { CODE } from '../protocol/jsonrpc.ts';
import { knownRevision, META, MODERN, NEWEST_LEGACY, type Revision } from '../protocol/revisions.ts';
import { Undelivered } from './link.ts';
import type { Peer } from './peer.ts';

/** Some legacy servers say nothing to a method that they do not know. */
const SILENCE_MS = 1500;
const CLIENT_INFO: JsonObject = { name: 'pinion', version: VERSION };

export interface Handshake {
  revision: Revision;
  capabilities: JsonObject;
  instructions?: unknown;
}

/** The `_meta` that every modern request carries in place of a handshake. */
export function modernMeta(capabilities: JsonObject): JsonObject {
  return { [META.protocolVersion]: MODERN, [META.clientInfo]: CLIENT_INFO, [META.clientCapabilities]: capabilities };
}

const hasModern = (versions: unknown): boolean => Array.isArray(versions) && versions.includes(MODERN);
const capabilitiesIn = ({ capabilities }: JsonObject): JsonObject => (isObject(capabilities) ? capabilities : {});

/** Returns `undefined` for a legacy server. */
async function discover(peer: Peer, mayRetry: boolean): Promise<Handshake | undefined> {
  const headers = { 'MCP-Protocol-Version': MODERN, 'Mcp-Method': 'server/discover' };
  try {
    const result = await peer.request('server/discover', { _meta: modernMeta(RELAYED) }, { timeoutMs: 0, headers });
    if (!hasModern(result.supportedVersions)) return undefined;
    return { revision: MODERN, capabilities: capabilitiesIn(result), instructions: result.instructions };
  } catch (error) {
    if (error instanceof McpError) {
      const offersModern =
        error.code === CODE.unsupportedVersion && isObject(error.data) && hasModern(error.data.supported);
      return offersModern && mayRetry ? discover(peer, false) : undefined;
    }
    if (error instanceof Undelivered && error.status !== undefined) return undefined;
    throw error;
  }
}

async function initialize(peer: Peer): Promise<Handshake> {
  const params = { protocolVersion: NEWEST_LEGACY, capabilities: RELAYED, clientInfo: CLIENT_INFO };
  const result = await peer.request('initialize', params, { timeoutMs: 0 });
  const revision = knownRevision(result.protocolVersion);
  if (revision === undefined || revision === MODERN) throw new Error('it answered initialize with an unknown revision');
  peer.headers = { 'MCP-Protocol-Version': revision };
  await peer.notify('notifications/initialized');
  peer.link.listen?.(peer.headers);
  const capabilities = capabilitiesIn(result);
  // Ask for every log message. Each caller's own level filters them as they are relayed.
  if (capabilities.logging) peer.request('logging/setLevel', { level: 'debug' }, { timeoutMs: 0 }).catch(() => {});
  return { revision, capabilities, instructions: result.instructions };
}

async function discoverOrInitialize(peer: Peer): Promise<Handshake> {
  const probe = discover(peer, true);
  const probeWithTimeout = (): Promise<Handshake | undefined> => withTimeout(probe, SILENCE_MS, undefined);
  const discovered = await (peer.link.isStreamable ? probe : probeWithTimeout());
  if (discovered) return discovered;
  try {
    return await initialize(peer);
  } catch (error) {
    // A modern server that is slow to start refuses `initialize` and answers the probe after all, in either order.
    const discoveredLate = await probeWithTimeout();
    if (discoveredLate) return discoveredLate;
    throw error;
  }
}

/** `knownLegacy` skips `server/discover`. There is no time limit: close the link to give up. */
export async function handshake(peer: Peer, knownLegacy: boolean): Promise<Handshake> {
  const agreed = await (knownLegacy ? initialize(peer) : discoverOrInitialize(peer));
  if (agreed.revision === MODERN) {
    peer.headers = { 'MCP-Protocol-Version': MODERN };
    peer.cancelsByHangingUp = peer.link.isStreamable;
  }
  return agreed;
}
