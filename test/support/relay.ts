// Raw clients of either era, for servers that are reached directly or through Pinion.
import { join } from 'node:path';
import { asLine } from '../../src/protocol/lines.ts';
import { HttpCaller } from './callers.ts';
import { childFile, folderWith, node } from './gateway.ts';
import { IO, modern, notification, request } from './messages.ts';
import { eventually, PINION, start, writeTree } from './processes.ts';
import { ownServer } from './tcl.ts';
import { tokenRecord } from './tokens.ts';

export const ERAS = ['legacy', 'modern'];

export const tool = (name, more = {}) => ({ name, description: name, inputSchema: { type: 'object' }, ...more });

/** A server that answers as children/scripted.mjs describes. */
export const scripted = (script, era = 'legacy') =>
  node(childFile('scripted'), era, join(writeTree({ 'script.json': script }), 'script.json'));

/** `answer` gives the result for a request of the server's. */
class Client {
  inbox = [];
  asked = [];
  #waiting = new Map();

  constructor({ era = 'legacy', capabilities = {}, answer = () => ({}) }) {
    Object.assign(this, { era, capabilities, answer });
  }

  receive(json) {
    const message = JSON.parse(json);
    const { id, method } = message;
    this.inbox.push(message);
    if (method === undefined) this.#waiting.get(id)?.(message);
    else if (id !== undefined) this.tell({ jsonrpc: '2.0', id, result: this.#answer(message) });
  }

  /** Fails the open requests, which would otherwise hang their test. */
  abandon(message) {
    for (const resolve of this.#waiting.values()) resolve({ error: { message } });
  }

  #answer({ method, params }) {
    this.asked.push({ method, params });
    return this.answer({ method, params });
  }

  /** Gives `{ result }` or `{ error }`, after any rounds of questions. */
  async ask(method, params = {}) {
    const plain = request(method, params);
    const message = this.era === 'modern' ? modern(plain, { [`${IO}clientCapabilities`]: this.capabilities }) : plain;
    const { result, error } = await new Promise((resolve) => {
      this.#waiting.set(message.id, resolve);
      this.tell(message);
    });
    if (result?.resultType !== 'input_required') return error ? { error } : { result };
    const answers = Object.entries(result.inputRequests).map(([key, question]) => [key, this.#answer(question)]);
    const { requestState } = result;
    return this.ask(method, { ...params, requestState, inputResponses: Object.fromEntries(answers) });
  }

  call(name, args = {}, _meta = undefined) {
    return this.ask('tools/call', { name, arguments: args, _meta });
  }

  async text(name, args, _meta) {
    const { result, error } = await this.call(name, args, _meta);
    return error?.message ?? result.content[0].text;
  }

  async json(name, args, _meta) {
    return JSON.parse(await this.text(name, args, _meta));
  }

  async tools() {
    return (await this.ask('tools/list')).result.tools;
  }

  notified(method) {
    return this.inbox.filter((each) => each.method === method).map(({ params }) => params);
  }

  async open() {
    const { capabilities } = this;
    const hello = { protocolVersion: '2025-11-25', capabilities, clientInfo: { name: 'test', version: '1' } };
    this.hello = (await (this.era === 'modern' ? this.ask('server/discover') : this.ask('initialize', hello))).result;
    if (this.era === 'legacy') this.tell(notification('notifications/initialized'));
    return this;
  }
}

export function overStdio(t, { args, env }, options = {}) {
  const server = start(args, env);
  t.after(async () => {
    server.child.stdin.end();
    await eventually(() => server.child.exitCode !== null)
      .catch(() => {})
      .finally(server.stop);
  });
  const client = Object.assign(new Client(options), { server });
  // Since Node 24, readline also ends a line at U+2028, so that is escaped for the server and not split on here.
  client.tell = (message) => server.child.stdin.write(asLine(JSON.stringify(message)));
  let rest = '';
  server.child.stdout.setEncoding('utf8').on('data', (chunk) => {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop();
    for (const line of lines) client.receive(line);
  });
  server.exited.then(() => client.abandon(`The server ended: ${server.stderr}`));
  return client.open();
}

export function overHttp(t, { url }, options = {}) {
  const client = new Client(options);
  const caller = new HttpCaller(url);
  t.after(() => caller.close());
  if (client.era === 'legacy') caller.revision = '2025-11-25';
  caller.receive = (json) => client.receive(json);
  client.listen = () => caller.listen();
  client.tell = (message) => {
    const uri = client.era === 'modern' && message.params?.uri;
    const token = options.token && { Authorization: `Bearer ${options.token}` };
    caller.credential = { ...token, ...(uri && { 'Mcp-Name': uri }) };
    return caller.tell(message);
  };
  return client.open();
}

/** Pinion on stdio, with these servers. */
export const pinionWith = (servers, ...flags) => node(...PINION, `--data-dir=${folderWith(servers)}`, ...flags);

/** Pinion on HTTP, once it knows its servers. `tokens` has each token's patterns, and its name is its secret. */
export async function relaying(t, servers, { tokens = {}, flags = [], folder = folderWith(servers) } = {}) {
  for (const [name, tools] of Object.entries(tokens)) {
    writeTree({ [`tokens/${name}.json`]: tokenRecord(name, name, { rights: ['basic', 'gateway'], tools }) }, folder);
  }
  const args = ['--privileged', '--anonymous=basic,gateway,admin', `--data-dir=${folder}`, ...flags];
  const server = await ownServer(t, { args });
  await Promise.all(Object.keys(servers).map((server_id) => server.call('sbin__mcp_connect', { server_id })));
  return Object.assign(server, { folder, client: (options) => overHttp(t, server, options) });
}
