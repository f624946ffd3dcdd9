// Agrees a revision of MCP with another server. Modern servers answer `server/discover`, and legacy ones `initialize`.
import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import { VERSION } from '../base/product.ts';
import { withTimeout } from '../base/waiting.ts';
import { McpError } from '../core/errors.ts';
import { RELAYED } from '../protocol/capabilities.ts';
import { CODE } from '../protocol/jsonrpc.ts';
import { knownRevision, META, MODERN, NEWEST_LEGACY, type Revision } from '../protocol/revisions.ts';
import { HttpFailure } from './link.ts';
import type { Peer } from './peer.ts';

/** Some legacy servers say nothing to a method that they do not know. */
const SILENCE_MS = 1500;
const CLIENT_INFO: JsonObject = { name: 'pinion', version: VERSION };

/** Which handshake to use. With `auto`, `server/discover` is tried first. */
export type Era = 'auto' | 'handshake' | 'stateless';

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

/** Returns the refusal of what may be a legacy server, and throws any other failure. */
async function discover(peer: Peer, mayRetry: boolean): Promise<Handshake | Error> {
  const headers = { 'MCP-Protocol-Version': MODERN, 'Mcp-Method': 'server/discover' };
  try {
    const result = await peer.request('server/discover', { _meta: modernMeta(RELAYED) }, { timeoutMs: 0, headers });
    if (!hasModern(result.supportedVersions)) return new Error(`it does not offer ${MODERN}`);
    return { revision: MODERN, capabilities: capabilitiesIn(result), instructions: result.instructions };
  } catch (error) {
    if (error instanceof McpError) {
      const offersModern =
        error.code === CODE.unsupportedVersion && isObject(error.data) && hasModern(error.data.supported);
      return offersModern && mayRetry ? discover(peer, false) : error;
    }
    // Even 500: that is how Java's SDK answers a method that it does not know.
    if (error instanceof HttpFailure && !error.concernsAnyRequest) return error;
    throw error;
  }
}

async function initialize(peer: Peer): Promise<Handshake> {
  const params = { protocolVersion: NEWEST_LEGACY, capabilities: RELAYED, clientInfo: CLIENT_INFO };
  const result = await peer.request('initialize', params, { timeoutMs: 0 });
  const revision = knownRevision(result.protocolVersion);
  if (revision === undefined || revision === MODERN) throw new Error('it answered initialize with an unknown revision');
  peer.agreeOn(revision);
  await peer.notify('notifications/initialized');
  peer.link.listen?.(peer.headers);
  const capabilities = capabilitiesIn(result);
  // Ask for every log message. Each caller's own level filters them as they are relayed.
  if (capabilities.logging) peer.request('logging/setLevel', { level: 'debug' }, { timeoutMs: 0 }).catch(() => {});
  return { revision, capabilities, instructions: result.instructions };
}

async function discoverOrInitialize(peer: Peer): Promise<Handshake> {
  const probe = discover(peer, true);
  const probeWithTimeout = (): Promise<Handshake | Error> => withTimeout(probe, SILENCE_MS, new Error('no answer'));
  const discovered = await (peer.link.isStreamable ? probe : probeWithTimeout());
  if (!(discovered instanceof Error)) return discovered;
  try {
    return await initialize(peer);
  } catch (error) {
    // A modern server that is slow to start refuses `initialize` and answers the probe after all, in either order.
    const late = await probeWithTimeout();
    if (!(late instanceof Error)) return late;
    // A modern server that is in trouble refuses `initialize` too, but that is not the cause.
    const wasInTrouble = late instanceof HttpFailure && (late.status ?? 0) >= 500;
    if (!wasInTrouble || !(error instanceof McpError)) throw error;
    throw new Error(`${late.message}, and it refused initialize: ${error.message}`);
  }
}

async function discoverOnly(peer: Peer): Promise<Handshake> {
  const discovered = await discover(peer, true);
  if (!(discovered instanceof Error)) return discovered;
  const cause = discovered.message.replace(/\.$/, '');
  throw new Error(`its era is stateless, but server/discover failed: ${cause}. If it is an older server, use auto`);
}

/** There is no time limit: close the link to give up. */
export async function handshake(peer: Peer, era: Era): Promise<Handshake> {
  const agreed = await { auto: discoverOrInitialize, handshake: initialize, stateless: discoverOnly }[era](peer);
  if (agreed.revision === MODERN) peer.agreeOn(MODERN);
  return agreed;
}
