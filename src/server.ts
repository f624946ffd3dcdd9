// The one file that wires the parts together.
import { Credentials } from './access/credentials.ts';
import { type Right, rightsSwitchedOn } from './access/rights.ts';
import { isOpenToOthers, Sites } from './access/sites.ts';
import type { Settings } from './cli/options.ts';
import { VERSION } from './product.ts';
import { Dispatcher } from './protocol/dispatcher.ts';
import { Registry } from './registry/registry.ts';
import { builtInTools } from './tools.ts';
import { type HttpServer, listen } from './transport/http/listen.ts';
import { Routes } from './transport/http/routes.ts';
import { serveStdio } from './transport/stdio.ts';

const KB = 2 ** 10;
const MB = 2 ** 20;

export class Server {
  readonly registry: Registry;
  readonly #settings: Settings;
  readonly #on: ReadonlySet<Right>;
  readonly #dispatcher: Dispatcher;

  constructor(settings: Settings) {
    const tools = builtInTools({
      timeoutMs: settings.tclTimeoutMs,
      memoryBytes: settings.tclMemoryMb * MB,
      outputBytes: settings.tclOutputKb * KB,
      workers: settings.tclWorkers,
      queueLength: settings.tclQueue,
    });
    this.#settings = settings;
    this.#on = rightsSwitchedOn(settings);
    this.registry = new Registry(this.#on, tools);
    this.#dispatcher = new Dispatcher(this.registry, { name: 'pinion', version: VERSION });
  }

  serveStdio(): Promise<void> {
    return serveStdio(this.#dispatcher, { id: 'local', rights: this.#on }, this.#settings.maxMessageMb * MB);
  }

  serveHttp(token: string | undefined): Promise<HttpServer> {
    const settings = this.#settings;
    const anonymous = settings.anonymous ?? (isOpenToOthers(settings) ? [] : ['basic']);
    if (anonymous.length === 0 && !token) {
      console.error(
        'pinion: every caller will be refused. Set PINION_TOKEN, or allow callers without a token with --anonymous basic.',
      );
    }
    const credentials = new Credentials({ on: this.#on, anonymous, token });
    const routes = new Routes(this.#dispatcher, new Sites(settings), credentials, settings.maxMessageMb * MB);
    return listen(settings, (call) => routes.handle(call));
  }
}
