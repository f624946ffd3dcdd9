// All that Pinion does for one host. A client that is not in this table gets nothing of it. See docs/hosts.md.
import { isObject } from '../base/json.ts';

export interface Host {
  /** Stands for the host in a session's id, since later HTTP requests name no client. Ids outlive a restart. */
  readonly letter: string;
  /** The host asks its model without any of a server's tools, if the list takes more than a moment. */
  readonly needsListsAtOnce?: boolean;
  /** The host takes a first text that is JSON for `structuredContent`, and fails the call unless that is an object. */
  readonly needsObjectForJson?: boolean;
  /** The host makes a task of every call of a tool that may be one, so the quickest script would be stored and polled. */
  readonly overusesTasks?: boolean;
}

const VS_CODE: Host = { letter: 'v', overusesTasks: true };

/** By the `name` in the client's `clientInfo`. */
const HOSTS: ReadonlyMap<unknown, Host> = new Map([
  ['claude-code', { letter: 'c', needsListsAtOnce: true }],
  ['codex-mcp-client', { letter: 'x', needsListsAtOnce: true }],
  ['gemini-cli-mcp-client', { letter: 'g', needsObjectForJson: true }],
  ['Visual Studio Code', VS_CODE],
  ['Visual Studio Code - Insiders', VS_CODE],
  ['Code - OSS', VS_CODE],
  ['VSCodium', VS_CODE],
]);

export const hostOf = (clientInfo: unknown): Host | undefined =>
  isObject(clientInfo) ? HOSTS.get(clientInfo.name) : undefined;

export const hostWithLetter = (letter: string): Host | undefined =>
  [...HOSTS.values()].find((host) => host.letter === letter);
