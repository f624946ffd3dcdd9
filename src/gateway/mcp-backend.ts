import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import type { SignInService } from './accounts/service.ts';
import type { Backend, Status } from './backend.ts';
import type { ServerTool } from './catalog/normalize.ts';
import { signInRefusalIn } from './failure.ts';
import type { Instances } from './instances/instances.ts';
import { sendCall } from './supervision/calls.ts';
import type { McpSupervisor } from './supervision/supervisor.ts';

/** An MCP server. With `scope: credential`, calls go to the caller's instance, and the rest to its own supervisor. */
export class McpBackend implements Backend {
  readonly #supervisor: McpSupervisor;
  readonly #instances: Instances | undefined;
  readonly #signIn: SignInService;

  constructor(supervisor: McpSupervisor, instances: Instances | undefined, signIn: SignInService) {
    this.#supervisor = supervisor;
    this.#instances = instances;
    this.#signIn = signIn;
  }

  get status(): Status {
    return this.#supervisor.status;
  }

  /** An instance may list other tools than the catalog has. */
  get isReady(): boolean {
    return this.#instances === undefined && this.#supervisor.isReady;
  }

  request(method: string, params: JsonObject, context: CallContext, tool?: ServerTool): Promise<JsonObject> {
    if (this.#instances === undefined) return sendCall(this.#supervisor, method, params, context, tool);
    return this.#serve(context, (instance) => sendCall(instance, method, params, context, tool));
  }

  listedTool(name: string, context: CallContext): Promise<ServerTool | undefined> {
    return this.#serve(context, (each) => each.start().then(() => each.catalogKeeper.findTool(name)));
  }

  start(context?: CallContext): Promise<unknown> {
    const start = (): Promise<unknown> => this.#supervisor.start();
    return context && this.#instances ? this.#askingToSignIn(context, start) : start();
  }

  autoStart(): Promise<unknown> | undefined {
    return this.#supervisor.autoStart();
  }

  connect(): Promise<unknown> {
    this.#supervisor.revive();
    const connected = this.#supervisor.use();
    this.#instances?.revive();
    return connected;
  }

  async stop(state: 'idle' | 'disconnected', why?: string): Promise<void> {
    await Promise.all([this.#supervisor.stop(state, why), this.#instances?.stop(state, why)]);
  }

  async ping(): Promise<number> {
    return (await this.#supervisor.use()).ping();
  }

  async fetchCatalog(): Promise<void> {
    await this.#supervisor.stopIfOnlyLists();
    const { upstream } = await this.#supervisor.use();
    // A connection that only lists has just started, and listed the tools then.
    if (this.#instances === undefined) await this.#supervisor.lists.fetchAtStart(upstream);
  }

  #serve<Result>(context: CallContext, work: (supervisor: McpSupervisor) => Promise<Result>): Promise<Result> {
    const instances = this.#instances;
    if (instances === undefined) return work(this.#supervisor);
    return this.#askingToSignIn(context, () => instances.run(context.caller, work));
  }

  /** The server did not act on what it refused, so `work` is done again if the caller signs in meanwhile. */
  async #askingToSignIn<Result>(context: CallContext, work: () => Promise<Result>): Promise<Result> {
    for (let mayWait = true; ; mayWait = false) {
      try {
        return await work();
      } catch (error) {
        const refusal = signInRefusalIn(error as Error);
        if (refusal === undefined) throw error;
        await this.#signIn.askCaller(this.#supervisor.config, context, { refusal, mayWait });
      }
    }
  }
}
