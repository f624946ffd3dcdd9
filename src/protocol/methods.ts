import type { JsonObject } from '../base/json.ts';
import { isObject } from '../base/json.ts';
import type { Registry } from '../core/registry.ts';
import type { ResourceProvider } from '../core/resources.ts';
import { checkLogLevel } from './era.ts';
import { InputRounds } from './input-rounds.ts';
import { CODE, quoted, RpcError } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import { askLibrary } from './resource-methods.ts';
import { ASSUMED, META, MODERN, negotiate, REVISIONS } from './revisions.ts';
import type { Subscriptions } from './subscriptions.ts';
import { callTool } from './tool-call.ts';
import type { ToolList } from './tool-list.ts';

/** How the server presents itself. */
export interface ServerOptions {
  serverInfo: { name: string; version: string };
  /** For callers of the oldest revisions, a failed call is error -32603, as it was in tcl-mcp-server. */
  failuresAreErrors?: boolean;
}

/** A result, as JSON. */
export type Answer = string | Promise<string>;

const CAPABILITIES: JsonObject = { tools: { listChanged: true }, logging: {} };
const LIBRARY_CAPABILITIES: JsonObject = {
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
};
/** The list depends on the caller's rights and may change at any time. */
const LIST_CACHING = '"ttlMs":0,"cacheScope":"private"';

function unknownMethod(method: string, { revision }: RpcRequest): RpcError {
  const message = `Method not found: ${quoted(method)} in revision ${revision}. tools/list and tools/call are in every one.`;
  return new RpcError(CODE.unknownMethod, revision === MODERN ? 404 : 200, message);
}

/** What each request means, in each era. */
export class Methods {
  readonly #registry: Registry;
  readonly #library: ResourceProvider | undefined;
  readonly #capabilities: JsonObject;
  readonly #rounds: InputRounds = new InputRounds((fields) => this.#modernResult(fields, {}, 'input_required'));
  readonly #subscriptions: Subscriptions;
  readonly #toolList: ToolList;
  readonly #serverInfo: ServerOptions['serverInfo'];
  readonly #failuresAreErrors: boolean;
  /** How every modern result ends. */
  readonly #modernEnd: string;

  constructor(
    registry: Registry,
    library: ResourceProvider | undefined,
    toolList: ToolList,
    subscriptions: Subscriptions,
    { serverInfo, failuresAreErrors = false }: ServerOptions,
  ) {
    this.#registry = registry;
    this.#library = library;
    this.#capabilities = library ? { ...CAPABILITIES, ...LIBRARY_CAPABILITIES } : CAPABILITIES;
    this.#toolList = toolList;
    this.#subscriptions = subscriptions;
    this.#serverInfo = serverInfo;
    this.#failuresAreErrors = failuresAreErrors;
    this.#modernEnd = `,${this.#modernResult({}).slice(1)}`;
  }

  answer(method: string, params: JsonObject, call: RpcRequest): Answer {
    const modern = call.revision === MODERN;
    if (method === 'tools/call') {
      if (!modern) return this.#callTool(params, call, '}');
      return this.#rounds.serve(method, params, call, () => this.#callTool(params, call, this.#modernEnd));
    }
    if (method === 'tools/list') {
      const page = this.#toolList.page(call.caller, call.revision, params.cursor);
      return modern ? `{${page},${LIST_CACHING}${this.#modernEnd}` : `{${page}}`;
    }
    return modern ? this.#modern(method, params, call) : this.#legacy(method, params, call);
  }

  #callTool(params: JsonObject, call: RpcRequest, end: string): Answer {
    const fields = callTool(this.#registry, params, call, this.#failuresAreErrors && call.revision <= ASSUMED);
    return typeof fields === 'string' ? `{${fields}${end}` : fields.then((later) => `{${later}${end}`);
  }

  #askLibrary(method: string, params: JsonObject, call: RpcRequest): Promise<JsonObject> {
    const result = this.#library && askLibrary(this.#library, method, params, call);
    if (!result) throw unknownMethod(method, call);
    return result;
  }

  #modern(method: string, params: JsonObject, call: RpcRequest): Answer {
    switch (method) {
      case 'server/discover':
        return this.#modernResult({
          supportedVersions: REVISIONS,
          capabilities: this.#capabilities,
          ttlMs: 60_000,
          cacheScope: 'public',
        });
      case 'subscriptions/listen':
        return this.#subscriptions
          .listen(params, call)
          .then(() => this.#modernResult({}, { [META.subscriptionId]: call.id }));
      default:
        return this.#rounds.serve(method, params, call, () =>
          this.#askLibrary(method, params, call).then((result) => this.#modernResult(result)),
        );
    }
  }

  #legacy(method: string, params: JsonObject, call: RpcRequest): Answer {
    switch (method) {
      case 'initialize': {
        const protocolVersion = negotiate(params.protocolVersion);
        call.exchange.handshake(protocolVersion, isObject(params.capabilities) ? params.capabilities : {});
        return JSON.stringify({ protocolVersion, capabilities: this.#capabilities, serverInfo: this.#serverInfo });
      }
      case 'ping':
        return '{}';
      case 'logging/setLevel': {
        checkLogLevel(params.level, 'params.level', 200);
        const session = call.exchange.keepSession();
        if (session) session.logLevel = params.level;
        return '{}';
      }
      default:
        return this.#askLibrary(method, params, call).then(JSON.stringify);
    }
  }

  #modernResult(fields: JsonObject, meta: JsonObject = {}, resultType: string = 'complete'): string {
    return JSON.stringify({
      ...fields,
      resultType,
      _meta: { ...meta, [META.serverInfo]: this.#serverInfo },
    });
  }
}
