// Sends callers' requests to a supervised server. Hot path: a call costs one `then` and one clock read.
import type { JsonObject } from '../../base/json.ts';
import { Undelivered } from '../../client/link.ts';
import type { CallContext } from '../../core/context.ts';
import type { ServerTool } from '../catalog/normalize.ts';
import { failureOfCall, ServerFailure } from '../failure.ts';
import type { Run } from './run.ts';
import type { McpSupervisor } from './supervisor.ts';

/** Starts the server if there is no `run`. */
export function sendCall(
  supervisor: McpSupervisor,
  method: string,
  params: JsonObject,
  context: CallContext,
  tool: ServerTool | undefined,
  isRetry: boolean = false,
  run: Run | undefined = supervisor.running,
): Promise<JsonObject> {
  if (run === undefined) {
    return supervisor.start().then((next) => sendCall(supervisor, method, params, context, tool, isRetry, next));
  }
  const { catalogKeeper, restartNotice } = supervisor;
  const refusal = tool && catalogKeeper.refusalOf(tool.name, 'tool');
  if (refusal) return Promise.reject(new ServerFailure(supervisor.config, refusal));
  // The tool's schema may be another after a retry's new handshake, and in a credential's instance.
  const mayDiffer = isRetry || supervisor.config.instance !== undefined;
  const currentTool = (mayDiffer && tool && catalogKeeper.findTool(tool.name)) || tool;
  const unannouncedRun = restartNotice.unannouncedTo(context.caller);
  run.connection.calls++;
  return run.upstream.request(method, params, context, currentTool).then(
    (result) => {
      supervisor.callEnded(run);
      return unannouncedRun === undefined ? result : restartNotice.addTo(result, context, unannouncedRun);
    },
    (error: Error) => {
      supervisor.callEnded(run, error);
      // Only a request that is known never to have reached the server may be sent again.
      if (isRetry || !(error instanceof Undelivered)) throw failureOfCall(supervisor.config, error);
      return supervisor.start().then((next) => sendCall(supervisor, method, params, context, tool, true, next));
    },
  );
}
