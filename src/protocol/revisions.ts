/** The stateless revision. All the others begin with a handshake, and are called legacy here. */
export const MODERN = '2026-07-28';
export const NEWEST_LEGACY = '2025-11-25';
/** The revision assumed for a caller that has named none. */
export const ASSUMED = '2025-03-26';

export const REVISIONS = [MODERN, NEWEST_LEGACY, '2025-06-18', ASSUMED, '2024-11-05'] as const;

/** A revision is a date, so comparing two as text tells which is newer. */
export type Revision = (typeof REVISIONS)[number];

/** Returns `undefined` if the text is not a supported revision. */
export function knownRevision(text: unknown): Revision | undefined {
  return REVISIONS[REVISIONS.indexOf(text as Revision)];
}

/** The client's choice if it is a legacy revision, and otherwise the newest one. */
export function negotiate(requested: unknown): Revision {
  const revision = knownRevision(requested);
  return revision === undefined || revision === MODERN ? NEWEST_LEGACY : revision;
}

export const allowsBatches = (revision: Revision): boolean => revision < '2025-06-18';
export const hasAnnotations = (revision: Revision): boolean => revision >= '2025-03-26';
export const hasProgressMessages = (revision: Revision): boolean => revision >= '2025-03-26';
export const hasTitles = (revision: Revision): boolean => revision >= '2025-06-18';
export const hasTasks = (revision: Revision): boolean => revision >= '2025-11-25';
/** Earlier revisions answer invalid arguments with a protocol error, which a model never sees. */
export const reportsInvalidArgumentsAsResults = (revision: Revision): boolean => revision >= '2025-11-25';

/** The keys that MCP reserves in `_meta`. */
export const META = {
  protocolVersion: 'io.modelcontextprotocol/protocolVersion',
  clientCapabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  relatedTask: 'io.modelcontextprotocol/related-task',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
} as const;
