import { type Headers, type Link, type LinkListener, Undelivered } from '../link.ts';
import { deliver } from '../messages.ts';
import type { Remote } from './remote.ts';

/** The HTTP+SSE transport of 2024-11-05. */
export class SseLink implements Link {
  readonly isStreamable: boolean = false;
  readonly url: URL;
  readonly #remote: Remote;
  readonly #listener: LinkListener;
  /** The URL to post messages to, which the server sends as an event. */
  readonly #endpoint: Promise<URL>;

  constructor(remote: Remote, listener: LinkListener) {
    this.url = remote.url;
    this.#remote = remote;
    this.#listener = listener;
    this.#endpoint = new Promise((onEndpoint) => {
      this.#read(onEndpoint).then(
        () => listener.closed('its stream ended'),
        (error: Error) => listener.closed(error.message, error),
      );
    });
  }

  async send(json: string, id: number | undefined, headers: Headers): Promise<void> {
    try {
      const response = await this.#remote.fetch({ method: 'POST', headers, body: json, url: await this.#endpoint });
      // The answer comes on the event stream.
      if (response.status < 300) return response.discard();
      const failure = await this.#remote.failure(response);
      throw response.status === 404 ? new Undelivered(failure.message) : failure;
    } catch (error) {
      if (id === undefined) this.#remote.warn('did not take a message', error as Error);
      else this.#listener.failed(id, error as Error);
    }
  }

  async close(): Promise<void> {
    this.#remote.close();
  }

  async #read(onEndpoint: (endpoint: URL) => void): Promise<void> {
    const response = await this.#remote.fetch({ method: 'GET', headers: { Accept: 'text/event-stream' } });
    if (!response.isEventStream) throw await this.#remote.failure(response);
    await response.events({
      onEvent: ({ event, data }): boolean => {
        if (event === 'endpoint') onEndpoint(endpointOf(data, response.url));
        else deliver(this.#listener, data, undefined);
        return false;
      },
    });
  }
}

function endpointOf(reference: string, stream: URL): URL {
  const url = new URL(reference, stream);
  if (url.origin !== stream.origin) throw new Error('it points to another origin. Give that URL in its place');
  return url;
}
