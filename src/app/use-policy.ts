// Wires a policy into an app. This file is loaded only if there are rules.
import { log } from '../base/log.ts';
import { homeFolder } from '../config/folders.ts';
import type { Settings } from '../config/options.ts';
import { Approvals } from '../policy/approvals.ts';
import type { ApprovalsCommand } from '../policy/commands.ts';
import { APPROVALS_FOLDER, runApprovalsCommand } from '../policy/commands.ts';
import { Policy } from '../policy/policy.ts';
import { RuleSet } from '../policy/rule-set.ts';
import { readRules } from '../policy/rules.ts';
import { realPath } from '../sandbox/path-policy.ts';
import { listenForCommands } from '../transport/control.ts';
import type { App } from './app.ts';

/** A path that cannot be followed leads no file tool anywhere either. */
function realOrAsWritten(path: string): string {
  try {
    return realPath(path);
  } catch {
    return path;
  }
}

/** The socket is made when the first call waits, so a command that makes no call leaves none. */
function openApprovals({ settings, localCaller }: App): Approvals {
  const approvals = new Approvals();
  const answer = async (command: unknown): Promise<unknown> =>
    runApprovalsCommand(approvals, command as ApprovalsCommand);
  const stopTrying = approvals.changed.add(() => {
    try {
      localCaller.owner.onEnd(listenForCommands(settings.dataDir, answer, APPROVALS_FOLDER));
      stopTrying();
    } catch (error) {
      log('warning', `the approvals commands cannot reach this server: ${(error as Error).message}`);
    }
  });
  return approvals;
}

/** Throws if a rule is bad. Otherwise it returns the function that puts them all in force. */
export function preparePolicy(app: App, written: Settings['rules']['policy']): () => void {
  const root = app.settings.filesystemRoot || process.cwd();
  const rules = new RuleSet(readRules(written), { root, home: homeFolder(process.env), realPath: realOrAsWritten });
  return (): void => {
    if (rules.rules.some(({ action }) => action === 'ask')) {
      app.approvals ??= openApprovals(app);
      app.pipeline.trace();
    }
    app.policy ??= new Policy(rules, app.registry);
    app.policy.rules = rules;
    app.policy.approvals = app.approvals;
    app.pipeline.gate = app.policy;
  };
}
