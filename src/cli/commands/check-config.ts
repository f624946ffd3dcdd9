import { existsSync } from 'node:fs';
import type { App } from '../../app/app.ts';
import { declaredSchedules } from '../../app/from-settings.ts';
import { didYouMean } from '../../base/suggestions.ts';
import { locateTool } from '../../core/resolve.ts';
import { startProblem } from '../../gateway/admin/hosts/start-problem.ts';
import type { ServerConfig } from '../../gateway/settings/format.ts';
import { confinedOf } from '../../gateway/settings/reach.ts';
import { expandConfig, redact } from '../../gateway/settings/secrets.ts';
import { idleRules } from '../../policy/idle-rules.ts';
import { whyInvalid } from '../../runs/schedules/check.ts';
import type { Definition } from '../../runs/schedules/definition.ts';
import { type OwnPaths, ownPathProblem } from '../../sandbox/confine/mounts.ts';
import { viewOf } from '../../sandbox/confine/view.ts';
import { type Invocation, print, withApp } from '../command.ts';
import { allToolNames, allTools } from './named-tool.ts';

interface Finding {
  text: string;
  /** The file is wrong, and not merely ahead of this machine. */
  isMistake: boolean;
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

function findingsOf(config: ServerConfig, own: OwnPaths): Finding[] {
  const found = (problem: string | undefined, isMistake: boolean): Finding[] => {
    const verdict = isMistake ? 'cannot start' : 'may not start';
    return problem ? [{ text: `The server ${config.id} ${verdict}: ${problem}.`, isMistake }] : [];
  };
  const missing = startProblem(config);
  if (missing || config.disabled || !config.confine) return found(missing, false);
  try {
    const problem = ownPathProblem(viewOf(confinedOf(expandConfig(config))), own);
    return found(problem && redact(problem, config), true);
  } catch (error) {
    return found(redact((error as Error).message, config), false);
  }
}

function findingsOfSchedule(schedule: Definition, app: App): Finding[] {
  const { id, tool: name } = schedule;
  const tool = locateTool(app.registry, name, app.localCaller, 'describe');
  if (tool === undefined || !('handler' in tool)) {
    const hint = didYouMean(name, allToolNames(app));
    return [
      { text: `The schedule ${id} may not fire: no tool that is known now is ${name}.${hint}`, isMistake: false },
    ];
  }
  const problem = whyInvalid(tool, schedule);
  return problem ? [{ text: `Each run of the schedule ${id} would fail. ${problem}`, isMistake: true }] : [];
}

/** `pinion check` alone. A mistake in the file throws on the way here, as it would at a start. No server is started. */
export async function checkConfig(invocation: Invocation): Promise<number> {
  const { configFile } = invocation.settings;
  if (!existsSync(configFile)) {
    await print(`pinion: There is no config file ${configFile}. Name one with --config.`, process.stderr);
    return 1;
  }
  const { count, findings, doubts } = await withApp(invocation, async (app) => {
    const { gateway } = app;
    const { policy } = app.oversight;
    const declared = gateway.servers.map(({ config }) => config).filter(({ id }) => gateway.sourceOf(id));
    const own = gateway.confinement.ownPaths();
    const schedules = await declaredSchedules(app.settings);
    return {
      count: declared.length,
      findings: [
        ...declared.flatMap((config) => findingsOf(config, own)),
        ...schedules.flatMap((schedule) => findingsOfSchedule(schedule, app)),
      ],
      doubts: policy ? idleRules(policy.rules.rules, allTools(app)) : [],
    };
  });
  const lines = [...findings.map(({ text }) => text), ...doubts];
  if (findings.some(({ isMistake }) => isMistake)) {
    await print([`pinion: ${configFile} is not valid.`, ...lines].join('\n'), process.stderr);
    return 1;
  }
  const ruleCount = invocation.settings.rules.policy.length;
  const rules = ruleCount > 0 ? ` and ${counted(ruleCount, 'policy rule')}` : '';
  await print([`${configFile} is valid, with ${counted(count, 'server')}${rules}.`, ...lines].join('\n'));
  return 0;
}
