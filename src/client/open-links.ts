import type { JsonObject } from '../base/json.ts';
import type { McpClient } from '../core/client.ts';

const MAX_LINKS = 1000;
const MAX_ID_LENGTH = 1024;

export const ELICITATION_COMPLETE = 'notifications/elicitation/complete';

/** The links that a server has asked clients to open. Only the client that was asked may hear that one is done. */
export class OpenLinks {
  readonly #notifiers: Map<unknown, ReturnType<McpClient['notifier']>> = new Map();

  asked({ elicitationId }: JsonObject, client: McpClient): void {
    if (typeof elicitationId !== 'string' || elicitationId.length > MAX_ID_LENGTH) return;
    this.#notifiers.set(elicitationId, client.notifier());
    if (this.#notifiers.size > MAX_LINKS) this.#notifiers.delete(this.#notifiers.keys().next().value);
  }

  completed({ elicitationId }: JsonObject): void {
    this.#notifiers.get(elicitationId)?.(ELICITATION_COMPLETE, { elicitationId });
    this.#notifiers.delete(elicitationId);
  }
}
