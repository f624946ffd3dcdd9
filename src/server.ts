// Wires the parts together.

import { basename } from 'node:path';
import { Credentials } from './access/credentials.ts';
import { type Caller, rightsSwitchedOn } from './access/rights.ts';
import { isOpenToOthers, Sites } from './access/sites.ts';
import type { Settings } from './cli/options.ts';
import { PINION, type Preset } from './cli/presets.ts';
import { fileTools } from './files/tools.ts';
import { Gateway } from './gateway/gateway.ts';
import type { Operation } from './gateway/management.ts';
import { gatewayTools, manage } from './gateway/tools.ts';
import { Dispatcher } from './protocol/dispatcher.ts';
import { serverTools } from './registry/catalog/server-tools.ts';
import { catalogTools } from './registry/catalog/tools.ts';
import { echoTool } from './registry/echo-tool.ts';
import { Registry } from './registry/registry.ts';
import { errorResult, type JsonObject, type Tool, type ToolResult } from './registry/tool.ts';
import { type Act, shellTools } from './shell/tools.ts';
import { treeClimberTool } from './shell/tree-climber-tool.ts';
import type { TclLimits } from './tcl/limits.ts';
import type { UserTools } from './tcl/saved/user-tools.ts';
import { addTcl } from './tcl/tcl.ts';
import { type HttpServer, listen } from './transport/http/listen.ts';
import { Routes } from './transport/http/routes.ts';
import { serveStdio } from './transport/stdio.ts';
import type { Workspace } from './workspace.ts';

const SETTLE_MS = 20;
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
  readonly gateway: Gateway;
  /** Whoever started the process, on stdio or the command line. */
  readonly owner: Caller;
  readonly #settings: Settings;
  readonly #preset: Preset;
  #workspace: Promise<Workspace> | undefined;

  constructor(settings: Settings, preset: Preset = PINION) {
    const { runtime, dataDir } = settings;
    this.#settings = settings;
    this.#preset = preset;
    this.owner = { id: 'local', rights: rightsSwitchedOn(settings) };
    this.registry = new Registry(this.owner.rights, settings.listTools);
    this.userTools = addTcl(this.registry, {
      runtime,
      dataDir,
      limits: tclLimits(settings),
      sharedSession: preset.sharedSession,
    });
    this.gateway = new Gateway(this.registry, dataDir, settings.maxMessageMb * MB);
    this.registry.addSource(this.gateway);
    this.registry.load([
      echoTool,
      ...catalogTools(this.registry),
      ...serverTools(this.registry),
      ...gatewayTools(this.gateway),
    ]);
    // That program has its four tools and no others.
    if (preset.replaces === 'tree-climber-mcp') this.registry = new Registry(this.owner.rights, 'all');
    this.registry.load(this.#workspaceTools());
  }

  /** Finds out what would otherwise fail only on first use. */
  async check(): Promise<void> {
    if (this.#settings.shell) await this.#openWorkspace();
  }

  /** Carries out one of the mcp commands, which take no right: whoever can give one owns the data folder. */
  command({ operation, args }: { operation: Operation; args: JsonObject }): Promise<ToolResult> {
    return manage(this.gateway, operation, args).catch((error: Error) => errorResult(error.message));
  }

  async serveStdio(): Promise<void> {
    await serveStdio(this.#startServing(), this.owner, this.#settings.maxMessageMb * MB);
    await this.gateway.stop();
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

  #openWorkspace(): Promise<Workspace> {
    this.#workspace ??= import('./workspace.ts').then(({ openWorkspace }) =>
      openWorkspace(this.#settings, this.#preset),
    );
    return this.#workspace;
  }

  #workspaceTools(): Tool[] {
    const isTreeClimber = this.#preset.replaces === 'tree-climber-mcp';
    const act: Act = async (...request) => (await this.#openWorkspace()).shells.act(...request);
    const where = `a persistent ${basename(this.#settings.shellProgram)} on a terminal`;
    return [
      ...(isTreeClimber ? [treeClimberTool(act, where)] : shellTools(act, where)),
      ...fileTools(async () => (await this.#openWorkspace()).files, isTreeClimber),
    ];
  }

  #startServing(): Dispatcher {
    if (this.#preset.replaces === 'tree-climber-mcp') return new Dispatcher(this.registry, undefined, this.#preset);
    this.userTools.store.watch();
    // No first reply waits for these.
    setTimeout(() => {
      this.gateway.serve();
      import('./transport/control.ts')
        .then(({ listenForCommands }) =>
          listenForCommands(this.#settings.dataDir, (request) => this.command(request as never)),
        )
        .catch(() => {});
    }, SETTLE_MS);
    return new Dispatcher(this.registry, this.gateway.shelves, this.#preset);
  }
}
