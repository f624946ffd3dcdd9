import { log } from '../base/log.ts';
import type { SettingName, Settings } from '../config/options.ts';
import { flagOf, SETTING_NAMES } from '../config/options.ts';
import { AuditLog } from '../telemetry/audit.ts';
import type { App } from './app.ts';
import { declaredServers } from './declared-servers.ts';
import { tclLimitsOf } from './tcl-limits.ts';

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
  'tclTimeoutMs',
  'tclCalls',
  'tclSessions',
  'tclSessionIdleS',
  'tclSessionsMb',
];

/** A mistake in the settings must not leave lines going to a file that has been rotated away. */
function reopenAudit(app: App): void {
  const { audit, settings } = app;
  if (audit === undefined || !settings.auditLog) return;
  try {
    app.audit = new AuditLog(settings.auditLog);
    audit.close();
  } catch (error) {
    log('error', `the audit log stays in the file that was open. ${(error as Error).message}`);
  }
}

/** Takes up all of the new settings that it can, or none. The audit log is opened again, for when it has been rotated. */
export async function reload(app: App, loadSettings: () => Promise<Settings>): Promise<void> {
  let spareAudit: AuditLog | undefined;
  try {
    const wanted = await loadSettings();
    const servers = await declaredServers(wanted);
    const applyRules = await app.prepareRules(wanted);
    // The server still listens where it did, so that is what decides who may call without a token.
    const next = { ...app.settings, ...Object.fromEntries(LIVE.map((name) => [name, wanted[name]])) };
    const audit = next.auditLog ? new AuditLog(next.auditLog) : undefined;
    spareAudit = audit;
    app.http?.configure({ ...next, rules: wanted.rules });
    Object.assign(app.tclLimits, tclLimitsOf(next));
    Object.assign(app.settings, next);
    spareAudit = app.audit;
    app.audit = audit;
    if (audit) app.pipeline.trace();
    applyRules();
    app.gateway.declare(servers);
    const waiting = SETTING_NAMES.filter((name) => String(wanted[name]) !== String(next[name])).map(flagOf);
    log('info', `reloaded the settings.${waiting.length > 0 ? ` These take a restart: ${waiting.join(', ')}.` : ''}`);
  } catch (error) {
    log('error', `the settings were not reloaded, and the old ones stay. ${(error as Error).message}`);
    reopenAudit(app);
  }
  spareAudit?.close();
}
