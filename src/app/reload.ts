import { log } from '../base/log.ts';
import { flagOf, SETTING_NAMES, type SettingName, type Settings } from '../config/options.ts';
import type { Gateway } from '../gateway/gateway.ts';
import type { ScriptLimits } from '../scripting/engine/limits.ts';
import { AuditLog } from '../telemetry/audit.ts';
import { declaredSchedules, declaredServers, tclLimitsOf } from './from-settings.ts';
import type { HttpService } from './http/service.ts';
import type { Oversight } from './oversight/oversight.ts';
import type { RunsOnDemand } from './runs/on-demand.ts';

/** The settings that can change under a running server. */
const LIVE: readonly SettingName[] = [
  'allowOrigin',
  'allowHost',
  'anonymous',
  'rateLimit',
  'maxConcurrent',
  'auditLog',
  'auditArguments',
  'drainS',
  'maxRuns',
  'runJournalMb',
  'runsDiskMb',
  'runKeepDays',
  'tclTimeoutMs',
  'tclCalls',
  'tclSessions',
  'tclSessionIdleS',
  'tclSessionsMb',
];

/** What a reload changes. */
interface LiveParts {
  settings: Settings;
  scriptLimits: ScriptLimits;
  oversight: Oversight;
  gateway: Gateway;
  runs: RunsOnDemand;
  http: HttpService | undefined;
}

/** A mistake in the settings must not leave lines going to a file that has been rotated away. */
function reopenAudit({ oversight, settings }: LiveParts): void {
  if (oversight.audit === undefined || !settings.auditLog) return;
  try {
    oversight.useAudit(new AuditLog(settings.auditLog));
  } catch (error) {
    log('error', `the audit log stays in the file that was open. ${(error as Error).message}`);
  }
}

/** Takes up all of the new settings that it can, or none. The audit log is opened again, for when it has been rotated. */
export async function reload(parts: LiveParts, loadSettings: () => Promise<Settings>): Promise<void> {
  const { settings, scriptLimits, oversight, gateway, runs, http } = parts;
  let spareAudit: AuditLog | undefined;
  try {
    const wanted = await loadSettings();
    const servers = await declaredServers(wanted);
    const schedules = await declaredSchedules(wanted);
    const applyRules = await oversight.prepare(wanted);
    // The server still listens where it did, so that is what decides who may call without a token.
    const next = { ...settings, ...Object.fromEntries(LIVE.map((name) => [name, wanted[name]])) };
    spareAudit = next.auditLog ? new AuditLog(next.auditLog) : undefined;
    http?.configure({ ...next, rules: wanted.rules });
    Object.assign(scriptLimits, tclLimitsOf(next));
    Object.assign(settings, next, { servers: wanted.servers, rules: wanted.rules });
    oversight.useAudit(spareAudit);
    spareAudit = undefined;
    applyRules();
    gateway.declare(servers);
    runs.declare(schedules);
    const waiting = SETTING_NAMES.filter((name) => String(wanted[name]) !== String(next[name])).map(flagOf);
    log('info', `reloaded the settings.${waiting.length > 0 ? ` These take a restart: ${waiting.join(', ')}.` : ''}`);
  } catch (error) {
    log('error', `the settings were not reloaded, and the old ones stay. ${(error as Error).message}`);
    spareAudit?.close();
    reopenAudit(parts);
  }
}
