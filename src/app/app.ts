// Wires the tools together, whichever way they are reached.
import { basename } from 'node:path';
import type { JsonObject } from '../base/json.ts';
import { log } from '../base/log.ts';
import { serverTools } from '../catalog/server-tools.ts';
import { catalogTools } from '../catalog/tools.ts';
import { tendHeap } from '../cli/heap.ts';
import { PINION, type Preset } from '../compat/presets.ts';
import { treeClimberTool } from '../compat/tree-climber/command-tool.ts';
import type { Settings } from '../config/options.ts';
import type { Caller } from '../core/caller.ts';
import { Registry } from '../core/registry.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult } from '../core/result.ts';
import { rightsSwitchedOn } from '../core/rights.ts';
import type { Tool } from '../core/tool.ts';
import { fileTools } from '../files/tools.ts';
import { Gateway } from '../gateway/gateway.ts';
import type { Operation } from '../gateway/management.ts';
import { gatewayTools, manage } from '../gateway/tools.ts';
import { Dispatcher } from '../protocol/dispatcher.ts';
import type { TclLimits } from '../scripting/engine/limits.ts';
import { addTcl, type Tcl } from '../scripting/scripting.ts';
import { type Act, shellTools } from '../shell/tools.ts';
import { AuditLog } from '../telemetry/audit.ts';
import { Metrics } from '../telemetry/metrics.ts';
import { echoTool } from './echo-tool.ts';
import type { Workspace } from './workspace.ts';

/** What no first reply needs is done this long after the start. */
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

export class App {
  readonly settings: Settings;
  readonly registry: Registry;
  readonly tcl: Tcl;
  readonly gateway: Gateway;
  readonly metrics: Metrics = new Metrics();
  /** Whoever started the process, on stdio or the command line. */
  readonly owner: Caller;
  audit: AuditLog | undefined;
  readonly #preset: Preset;
  readonly #limits: TclLimits;
  #workspace: Promise<Workspace> | undefined;

  constructor(settings: Settings, preset: Preset = PINION) {
    const { runtime, dataDir } = settings;
    this.settings = settings;
    this.#preset = preset;
    this.#limits = tclLimits(settings);
    this.owner = { id: 'local', rights: rightsSwitchedOn(settings) };
    const registry = new Registry(this.owner.rights, settings.listTools);
    this.tcl = addTcl(registry, { runtime, dataDir, limits: this.#limits, sharedSession: preset.sharedSession });
    this.gateway = new Gateway(registry, dataDir, settings.maxMessageMb * MB);
    registry.addSource(this.gateway);
    registry.load([echoTool, ...catalogTools(registry), ...serverTools(registry), ...gatewayTools(this.gateway)]);

    // That program has its four tools and no others.
    this.registry = this.#isTreeClimber ? new Registry(this.owner.rights, 'all') : registry;
    this.registry.load(this.#workspaceTools());
    this.audit = settings.auditLog ? new AuditLog(settings.auditLog) : undefined;
    this.registry.witness = (tool, outcome, milliseconds, context): void => {
      this.metrics.count(tool, outcome !== 'ok', milliseconds);
      tendHeap();
      this.audit?.record(tool, outcome, milliseconds, context);
    };
  }

  /** Finds out what would otherwise fail only on first use. */
  async check(): Promise<void> {
    if (this.settings.shell) await this.#openWorkspace();
  }

  /** Carries out one of the mcp commands, which take no right: whoever can give one owns the data folder. */
  command({ operation, args }: { operation: Operation; args: JsonObject }): Promise<ToolResult> {
    return manage(this.gateway, operation, args).catch((error: Error) => errorResult(error.message));
  }

  /** Takes up the limits that can change under a running server. */
  relimit(settings: Settings): void {
    const { timeoutMs, calls, sessions, sessionIdleMs, sessionBytes } = tclLimits(settings);
    Object.assign(this.#limits, { timeoutMs, calls, sessions, sessionIdleMs, sessionBytes });
  }

  startServing(): Dispatcher {
    if (this.#isTreeClimber) return new Dispatcher(this.registry, undefined, this.#preset);
    this.tcl.userTools.store.watch();
    setTimeout(() => void this.#settle(), SETTLE_MS);
    return new Dispatcher(this.registry, this.gateway.shelves, this.#preset);
  }

  async stop(): Promise<void> {
    await Promise.all([this.gateway.stop(), this.#workspace?.then(({ shells }) => shells.stop())]);
  }

  get #isTreeClimber(): boolean {
    return this.#preset.replaces === 'tree-climber-mcp';
  }

  async #settle(): Promise<void> {
    this.gateway.serve();
    try {
      (await import('../transport/control.ts')).listenForCommands(this.settings.dataDir, (request) =>
        this.command(request as never),
      );
    } catch (error) {
      if (this.gateway.children.length > 0)
        log('warning', `the mcp commands cannot reach this server: ${(error as Error).message}`);
    }
  }

  #openWorkspace(): Promise<Workspace> {
    this.#workspace ??= import('./workspace.ts').then(({ openWorkspace }) =>
      openWorkspace(this.settings, this.#preset),
    );
    return this.#workspace;
  }

  #workspaceTools(): Tool[] {
    const act: Act = async (...request) => (await this.#openWorkspace()).shells.act(...request);
    const where = `a persistent ${basename(this.settings.shellProgram)} on a terminal`;
    return [
      ...(this.#isTreeClimber ? [treeClimberTool(act, where)] : shellTools(act, where)),
      ...fileTools(async () => (await this.#openWorkspace()).files, this.#isTreeClimber),
    ];
  }
}
