// Each instance has its own copy of a server. Behind a proxy an admin cannot choose one, so a change goes to all.
import type { JsonObject } from '../../base/json.ts';
import { COMMANDS_TOPIC } from '../../base/peers.ts';
import { type ToolResult, textOf, withRemark } from '../../core/result.ts';
import { peersOf } from '../../store/peers.ts';
import type { Gateway } from '../gateway.ts';
import { OPERATIONS, type Operation } from './management.ts';

/** Operations that change nothing in the store, through which a running Pinion learns of the others. */
export const FOR_EVERY_PINION: readonly Operation[] = ['connect', 'disconnect', 'restart'];

/** Gives a line for each instance on the database. One that lacks the server, or fails, does not stop the rest. */
async function askOthers({ departures }: Gateway, operation: Operation, args: JsonObject): Promise<string[]> {
  const peers = (await peersOf(departures.store)?.find(COMMANDS_TOPIC)) ?? [];
  const lines = peers.map(async ({ host, ask }) => {
    const result = (await ask({ operation, args })) as ToolResult | undefined;
    return result ? [`Another instance, on ${host}: ${textOf(result)}`] : [];
  });
  return (await Promise.all(lines)).flat();
}

/** For a tool or the console. A command asks each instance itself. */
export async function operateEverywhere(gateway: Gateway, operation: Operation, args: JsonObject): Promise<ToolResult> {
  const others = FOR_EVERY_PINION.includes(operation)
    ? askOthers(gateway, operation, args).catch(({ message }: Error) => [
        `Other instances may be as they were. ${message}`,
      ])
    : [];
  const [result, lines] = await Promise.all([OPERATIONS[operation](gateway, args), others]);
  return lines.length > 0 ? withRemark(result, lines.join('\n')) : result;
}
