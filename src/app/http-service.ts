// Wires a server to HTTP: who may call it, its metrics and its console.
import { Credentials } from '../auth/credentials.ts';
import { isOpenToOthers, OriginPolicy } from '../auth/origin-policy.ts';
import { log } from '../base/log.ts';
import type { Settings } from '../config/options.ts';
import { consolePage } from '../console/page.ts';
import type { Dispatcher } from '../protocol/dispatcher.ts';
import { gauge, type MetricFamily } from '../telemetry/metrics.ts';
import { type HttpServer, listen } from '../transport/http/listen.ts';
import { Routes } from '../transport/http/routes.ts';
import type { App } from './app.ts';

/** Requests a second for each credential, on a server that others can reach. */
const OPEN_RATE = 1000;
/** After the last request, a proxy has seen every connection closed, and the replies have gone out. */
const QUIET_MS = 200;

export class HttpService {
  readonly #server: App;
  readonly #dispatcher: Dispatcher;
  readonly #credentials: Credentials;
  readonly #routes: Routes;
  #listening: HttpServer | undefined;

  constructor(server: App, ownerToken: string | undefined) {
    const { settings, owner } = server;
    const pages = { console: consolePage, metrics: (): string => server.metrics.render(this.#readings()) };
    this.#server = server;
    this.#credentials = new Credentials({ on: owner.rights, dataDir: settings.dataDir, ownerToken });
    this.#dispatcher = server.startServing();
    this.#routes = new Routes(
      this.#dispatcher,
      new OriginPolicy(settings),
      this.#credentials,
      pages,
      settings.maxMessageMb * 2 ** 20,
    );
    this.configure(settings);
    if (ownerToken || this.#credentials.identify('')) return;
    this.#credentials.store.refresh();
    if (this.#credentials.store.records.size === 0)
      log(
        'warning',
        'every caller will be refused. Set PINION_TOKEN, run pinion token create, or add --anonymous basic.',
      );
  }

  /** Throws before it changes anything. */
  configure(settings: Settings): void {
    const isOpen = isOpenToOthers(settings);
    const quota = { rate: settings.rateLimit ?? (isOpen ? OPEN_RATE : 0), concurrency: settings.maxConcurrent };
    this.#credentials.configure(settings.anonymous ?? (isOpen ? [] : ['basic']), quota);
    this.#routes.sites = new OriginPolicy(settings);
  }

  async listen(): Promise<HttpServer> {
    this.#listening = await listen(this.#server.settings, (call) => this.#routes.handle(call));
    return this.#listening;
  }

  drain(limitMs: number): Promise<void> {
    this.#listening?.close();
    this.#routes.closingSince = performance.now();
    return this.#dispatcher.drain(limitMs, () => performance.now() - (this.#routes.closingSince as number) > QUIET_MS);
  }

  #readings(): MetricFamily[] {
    const { children } = this.#server.gateway;
    const { user, system } = process.cpuUsage();
    const { workers, sessions } = this.#server.tcl.census();
    return [
      {
        name: 'pinion_child_up',
        type: 'gauge',
        help: 'Whether a server is connected.',
        samples: children.map(({ config, state }) => [{ server: config.id }, Number(state === 'running')]),
      },
      {
        name: 'pinion_child_failed',
        type: 'gauge',
        help: 'Whether it is marked failed.',
        samples: children.map(({ config, state }) => [{ server: config.id }, Number(state === 'failed')]),
      },
      {
        name: 'pinion_child_restarts_total',
        type: 'counter',
        help: 'Its restarts.',
        samples: children.map(({ config, restarts }) => [{ server: config.id }, restarts]),
      },
      gauge('pinion_children', 'Other servers that are configured.', children.length),
      gauge('pinion_tcl_workers', 'Tcl worker threads or processes.', workers),
      gauge('pinion_tcl_sessions', 'Named Tcl sessions.', sessions),
      gauge('pinion_requests_running', 'Requests that have not been answered.', this.#dispatcher.running.size),
      gauge('pinion_streams_open', 'Open event streams.', this.#routes.openStreams),
      gauge('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()),
      gauge('process_start_time_seconds', 'When the process started.', performance.timeOrigin / 1000),
      { name: 'process_cpu_seconds_total', type: 'counter', help: 'CPU time.', samples: [[{}, (user + system) / 1e6]] },
    ];
  }
}
