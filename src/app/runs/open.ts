// Gives runs what they need of the app. This file is loaded only when a run exists or is asked for.
import type { CallerCredentials } from '../../auth/credentials.ts';
import { hashOf } from '../../auth/tokens.ts';
import { stringifyExact } from '../../base/exact-json.ts';
import type { Settings } from '../../config/options.ts';
import type { Caller } from '../../core/caller.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { RunCredentials } from '../../runs/credentials.ts';
import { JOURNALS } from '../../runs/format.ts';
import { RunService } from '../../runs/service.ts';
import type { ShellMarks } from '../../runs/shells.ts';
import type { Store } from '../../store/store.ts';
import type { Oversight } from '../oversight/oversight.ts';

export interface RunParts {
  /** `pinion`, a drop-in command's name, or `library`. Each has tools of its own. */
  program: string;
  ownTools: readonly string[];
  settings: Settings;
  store: Store;
  pipeline: Pipeline;
  oversight: Oversight;
  localCaller: Caller;
  httpCredentials(): CallerCredentials | undefined;
  shellsOf(caller: Caller): ShellMarks;
  shellHomeOf?(caller: Caller): Promise<string | undefined> | undefined;
}

function digestOf({ servers, rules }: Settings): string {
  const entries = [servers, rules.policy, rules.schedules].map((list) => list.map(({ entry }) => entry));
  return hashOf(stringifyExact([servers.map(({ id }) => id), entries]));
}

export async function openRuns(parts: RunParts): Promise<RunService> {
  const { program, settings, store, pipeline, oversight, localCaller, httpCredentials, shellsOf } = parts;
  // No run may go on before the rules are in force.
  if (!oversight.isLoaded) await oversight.load();
  const service = new RunService({
    store,
    journals: await store.logs(JOURNALS),
    pipeline,
    credentials: new RunCredentials(localCaller, httpCredentials, store),
    limits: settings,
    place: {
      program,
      config: program === 'library' ? '' : settings.configFile,
      get digest(): string | undefined {
        return store.spansMachines ? digestOf(settings) : undefined;
      },
      root: settings.filesystemRoot || (settings.shell ? process.cwd() : ''),
    },
    ownTools: parts.ownTools,
    shellsOf,
    shellHomeOf: parts.shellHomeOf,
  });
  service.approvals.changed.add(() => oversight.policy?.approvals?.changed.emit());
  await service.approvals.load();
  return service;
}
