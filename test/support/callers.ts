// One way to talk over every transport, so that one suite serves them all.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { BOTH, EVENTS, open, post, readEvents } from './http.ts';
import { headersFor, initialize, notification } from './messages.ts';
import { ENGINES } from './needs.ts';
import { eventually, FIXTURE, serve, start } from './processes.ts';

class Caller {
  /** Every message from the server, in order. */
  inbox = [];

  receive(json) {
    this.inbox.push(JSON.parse(json));
  }

  /** Sends anything, and waits for the next reply. */
  async ask(message) {
    const from = this.inbox.length;
    this.tell(message);
    return eventually(
      () => this.inbox.slice(from).find((each) => !each.method),
      `a reply to ${JSON.stringify(message)}`,
    );
  }

  async handshake(revision) {
    const reply = await this.ask(initialize(revision));
    this.revision = reply.result.protocolVersion;
    this.tell(notification('notifications/initialized'));
    return reply;
  }

  notified(method) {
    return this.inbox.filter((each) => each.method === method).map((each) => each.params);
  }

  /** Opens the way for notifications that belong to no request. */
  async listen() {}

  cancel(message) {
    this.tell(notification('notifications/cancelled', { requestId: message.id }));
  }
}

const serialise = (message) => (typeof message === 'string' ? message : JSON.stringify(message));

export class StdioCaller extends Caller {
  constructor(args, env = {}) {
    super();
    this.server = start(args, env);
    createInterface({ input: this.server.child.stdout }).on('line', (line) => this.receive(line));
  }

  tell(message) {
    this.server.child.stdin.write(`${serialise(message)}\n`);
  }

  close() {
    return this.server.stop();
  }
}

export class HttpCaller extends Caller {
  hangUps = new Map();

  constructor(url, credential = {}) {
    super();
    this.url = url;
    this.credential = credential;
  }

  get headers() {
    const version = this.revision >= '2025-06-18' ? { 'MCP-Protocol-Version': this.revision } : {};
    return { ...this.credential, ...version, 'Mcp-Session-Id': this.sessionId };
  }

  async tell(message) {
    const controller = new AbortController();
    this.hangUps.set(message, () => controller.abort());
    const headers = JSON.parse(JSON.stringify({ ...BOTH, ...this.headers, ...headersFor(message) }));
    try {
      const response = await fetch(this.url, {
        method: 'POST',
        headers,
        body: serialise(message),
        signal: controller.signal,
      });
      this.sessionId = response.headers.get('mcp-session-id') ?? this.sessionId;
      if (response.headers.get('content-type') === 'application/json') this.receive(await text(response.body));
      else readEvents(Readable.fromWeb(response.body).setEncoding('utf8'), ({ data }) => this.receive(data));
    } catch (error) {
      if (!controller.signal.aborted) throw error;
    }
  }

  async listen() {
    const response = await open(this.url, { method: 'GET', headers: { ...EVENTS, ...this.headers } });
    this.hangUps.set(response, readEvents(response, ({ data }) => this.receive(data)).close);
  }

  cancel(message) {
    if (headersFor(message)['Mcp-Method']) this.hangUps.get(message)();
    else super.cancel(message);
  }

  close() {
    for (const hangUp of this.hangUps.values()) hangUp();
  }
}

class SseCaller extends Caller {
  sent = Promise.resolve();

  constructor(url) {
    super();
    this.address = new Promise((resolve) => {
      this.stream = open(url, { method: 'GET', headers: EVENTS }).then((response) =>
        readEvents(response, ({ name, data }) =>
          name === 'endpoint' ? resolve(new URL(data, url)) : this.receive(data),
        ),
      );
    });
  }

  tell(message) {
    this.sent = this.sent.then(async () => post(await this.address, serialise(message)));
  }

  async close() {
    await this.sent;
    (await this.stream).close();
  }
}

function overHttp(name, Kind) {
  return ENGINES.map(({ engine, options }) => ({
    name: `${name} on ${engine}`,
    options,
    async start() {
      const server = await serve({ engine, program: FIXTURE });
      return { connect: () => new Kind(server.url), stop: server.stop };
    },
  }));
}

export const TRANSPORTS = [
  ...overHttp('Streamable HTTP', HttpCaller),
  ...overHttp('HTTP+SSE', SseCaller),
  { name: 'stdio', options: {}, start: async () => ({ connect: () => new StdioCaller(FIXTURE), stop: () => {} }) },
];
