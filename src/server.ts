// The one file that wires the parts together.
import { Credentials } from './access/credentials.ts';
import { type Caller, rightsSwitchedOn } from './access/rights.ts';
import { isOpenToOthers, Sites } from './access/sites.ts';
import type { Settings } from './cli/options.ts';
import { PINION, type Preset } from './cli/presets.ts';
import { Dispatcher } from './protocol/dispatcher.ts';
import { serverTools } from './registry/catalog/server-tools.ts';
import { catalogTools } from './registry/catalog/tools.ts';
import { echoTool } from './registry/echo-tool.ts';
import { Registry } from './registry/registry.ts';
import type { TclLimits } from './tcl/limits.ts';
import type { UserTools } from './tcl/saved/user-tools.ts';
import { addTcl } from './tcl/tcl.ts';
import { type HttpServer, listen } from './transport/http/listen.ts';
import { Routes } from './transport/http/routes.ts';
import { serveStdio } from './transport/stdio.ts';

const KB = 2 ** 10;
const MB = 2 ** 20;

function tclLimits(settings: Settings): TclLimits {
  return {
    timeoutMs: settings.tclTimeoutMs,
    memoryBytes: settings.tclMemoryMb * MB,
    outputBytes: settings.tclOutputKb * KB,
    workers: settings.tclWorkers,
    queueLength: settings.tclQueue,
    calls: settings.tclCalls,
    sessions: settings.tclSessions,
    sessionIdleMs: settings.tclSessionIdleS * 1000,
    sessionBytes: settings.tclSessionsMb * MB,
  };
}

export class Server {
  readonly registry: Registry;
  readonly userTools: UserTools;
  /** Whoever started the process, on stdio or the command line. */
  readonly owner: Caller;
  readonly #settings: Settings;
  readonly #preset: Preset;

  constructor(settings: Settings, preset: Preset = PINION) {
    const { runtime, dataDir } = settings;
    this.#settings = settings;
    this.#preset = preset;
    this.owner = { id: 'local', rights: rightsSwitchedOn(settings) };
    this.registry = new Registry(this.owner.rights, settings.listTools);
    this.registry.load([echoTool, ...catalogTools(this.registry), ...serverTools(this.registry)]);
    this.userTools = addTcl(this.registry, {
      runtime,
      dataDir,
      limits: tclLimits(settings),
      sharedSession: preset.sharedSession,
    });
  }

  serveStdio(): Promise<void> {
    return serveStdio(this.#startServing(), this.owner, this.#settings.maxMessageMb * MB);
  }

  serveHttp(token: string | undefined): Promise<HttpServer> {
    const settings = this.#settings;
    const anonymous = settings.anonymous ?? (isOpenToOthers(settings) ? [] : ['basic']);
    if (anonymous.length === 0 && !token) {
      console.error(
        'pinion: every caller will be refused. Set PINION_TOKEN, or allow callers without a token with --anonymous basic.',
      );
    }
    const credentials = new Credentials({ on: this.owner.rights, anonymous, token });
    const routes = new Routes(this.#startServing(), new Sites(settings), credentials, settings.maxMessageMb * MB);
    return listen(settings, (call) => routes.handle(call));
  }

  #startServing(): Dispatcher {
    this.userTools.store.watch();
    return new Dispatcher(this.registry, this.#preset);
  }
}
