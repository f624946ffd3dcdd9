import type { JsonObject } from '../base/json.ts';
import type { CallContext } from './context.ts';

/** Each is the name of the list in its result. */
export type ResourceList = 'prompts' | 'resources' | 'resourceTemplates';

/** What there is besides tools: the prompts and resources of other servers. It all needs the gateway right. */
export interface ResourceProvider {
  list(shelf: ResourceList): JsonObject[];
  /** For prompts/get, resources/read and completion/complete. Rejects with an `McpError`. */
  request(method: string, params: JsonObject, context: CallContext): Promise<JsonObject>;
  /** Returns the way to stop, and a promise that the resource's server has agreed. Throws an `McpError` for an unknown URI. */
  subscribe(uri: string, updated: () => void): { stop(): void; agreed: Promise<void> };
  onChange(listener: (kind: 'prompts' | 'resources') => void): void;
}
