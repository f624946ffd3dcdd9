// The recent calls that one viewer may see.
import { nowMs, sharedNow } from '../base/clock.ts';
import type { Caller } from '../core/caller.ts';
import type { Registry } from '../core/registry.ts';
import type { FeedEntry, List } from './feed.ts';
import type { CallRecord, CallTree, RecentCalls } from './recent-calls.ts';
import type { CallTreeView, CallView } from './views.ts';

const MAX_SHOWN = 100;

const isRunning = ({ root }: CallTree): number => Number(root.outcome === undefined);

/** A caller sees its own calls, and an admin also those of others. Neither learns the name of a tool it may not call. */
export function callList(recent: RecentCalls, registry: Registry, caller: Caller): List {
  const isAdmin = caller.rights.has('admin');
  const epoch = sharedNow() - nowMs();

  const mayName = ({ name, right }: CallRecord): boolean =>
    right === undefined || caller.mayCall(registry.find(name) ?? { name, right });
  const maySeeOfOthers = ({ root }: CallTree): boolean =>
    caller.tools === undefined || (root.right !== undefined && mayName(root));
  const viewOf = (record: CallRecord): CallView => ({
    name: mayName(record) ? record.name : undefined,
    began: epoch + record.began,
    outcome: record.outcome,
    reason: record.reason,
    milliseconds: record.milliseconds,
    isHeld: record.isHeld,
    calls: record.calls?.map(viewOf),
  });
  const entryOf = ({ id, root, history, omitted, version }: CallTree): FeedEntry => ({
    id: String(id),
    stamp: version,
    view: (): CallTreeView => ({ id: String(id), caller: history.caller, omitted, ...viewOf(root) }),
  });

  return {
    version: (): unknown => {
      recent.markHeld();
      return isAdmin ? recent.version : recent.histories.get(caller.id)?.version;
    },
    entries: (): FeedEntry[] =>
      [...recent.histories.values()]
        .flatMap(({ trees }) => trees)
        .filter((tree) => tree.party === caller.party || (isAdmin && maySeeOfOthers(tree)))
        .sort((one, other) => isRunning(other) - isRunning(one) || other.id - one.id)
        .slice(0, MAX_SHOWN)
        .map(entryOf),
  };
}
