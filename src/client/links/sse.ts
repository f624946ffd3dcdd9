import type { Headers, Link, LinkListener } from '../link.ts';
import { isEventStream, type Remote, statusError } from './remote.ts';

/** The HTTP+SSE transport of 2024-11-05. */
export class SseLink implements Link {
  readonly isStreamable: boolean = false;
  readonly #remote: Remote;
  readonly #listener: LinkListener;
  /** The URL to post messages to, which the server sends as an event. */
  readonly #endpoint: Promise<string>;

  constructor(remote: Remote, listener: LinkListener) {
    this.#remote = remote;
    this.#listener = listener;
    this.#endpoint = new Promise((onEndpoint) => {
      this.#read(onEndpoint).then(
        () => listener.closed('its stream ended'),
        (error: Error) => listener.closed(error.message),
      );
    });
  }

  async send(json: string, id: number | undefined, headers: Headers): Promise<void> {
    try {
      const url = this.#remote.within(await this.#endpoint);
      const response = await this.#remote.fetch('POST', headers, json, undefined, url);
      // The answer comes on the event stream, so this body is discarded.
      response.resume();
      const { statusCode = 0 } = response;
      if (statusCode >= 300) throw statusError(statusCode);
    } catch (error) {
      if (id !== undefined) this.#listener.failed(id, error as Error);
    }
  }

  async close(): Promise<void> {
    this.#remote.close();
  }

  async #read(onEndpoint: (endpoint: string) => void): Promise<void> {
    const response = await this.#remote.fetch('GET', { Accept: 'text/event-stream' });
    if (!isEventStream(response)) {
      throw new Error(`it is not an MCP endpoint (HTTP ${response.statusCode}); check the URL`);
    }
    await this.#remote.events(response, ({ event, data }) => {
      if (event === 'endpoint') onEndpoint(data);
      else this.#listener.received(this.#listener.parse(data, undefined), undefined);
    });
  }
}
