// Makes a policy from the settings. This file is loaded only if there are rules.

import { log } from '../../base/log.ts';
import { homeFolder } from '../../config/folders.ts';
import type { Settings } from '../../config/options.ts';
import type { Owner } from '../../core/caller.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { Approvals, type StoredApprovals } from '../../policy/approvals.ts';
import { APPROVALS_FOLDER, type ApprovalsCommand, runApprovalsCommand } from '../../policy/commands.ts';
import { Policy } from '../../policy/policy.ts';
import { RuleSet } from '../../policy/rule-set.ts';
import { readRules } from '../../policy/rules.ts';
import { realPath } from '../../sandbox/path-policy.ts';
import { peersOf } from '../../store/peers.ts';
import type { Store } from '../../store/store.ts';
import { listenEverywhere, type Reach } from '../../transport/control.ts';

/** A path that cannot be followed leads no file tool anywhere either. */
function realOrAsWritten(path: string): string {
  try {
    return realPath(path);
  } catch {
    return path;
  }
}

/** The socket is made when the first call waits, so a command that makes no call leaves none. */
function openApprovals(reach: Reach, lifetime: Owner, stored: () => StoredApprovals | undefined): Approvals {
  const approvals = new Approvals(stored);
  const answer = async (command: unknown): Promise<unknown> =>
    runApprovalsCommand(approvals, command as ApprovalsCommand);
  const stopTrying = approvals.changed.add(() => {
    try {
      lifetime.onEnd(listenEverywhere(reach, answer, APPROVALS_FOLDER));
      stopTrying();
    } catch (error) {
      log('warning', `the approvals commands cannot reach this server: ${(error as Error).message}`);
    }
  });
  return approvals;
}

/** Throws if a rule is bad. Otherwise returns the function that gives the rules to the policy, or to a new one. */
export function preparePolicy(
  written: Settings['rules']['policy'],
  { filesystemRoot, dataDir }: Settings,
  pipeline: Pipeline,
  lifetime: Owner,
  stored: () => StoredApprovals | undefined,
  store: Store,
): (policy: Policy | undefined) => Policy {
  const root = filesystemRoot || process.cwd();
  const rules = new RuleSet(readRules(written), { root, home: homeFolder(process.env), realPath: realOrAsWritten });
  return (policy = new Policy(rules, pipeline.registry)): Policy => {
    if (rules.rules.some(({ action }) => action === 'ask')) {
      policy.approvals ??= openApprovals({ dataDir, peers: peersOf(store) }, lifetime, stored);
    }
    policy.rules = rules;
    return policy;
  };
}
