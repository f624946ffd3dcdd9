import type { App } from '../../app/app.ts';
import type { HttpService } from '../../app/http-service.ts';
import { log } from '../../base/log.ts';
import { flagOf, SETTING_NAMES, type SettingName } from '../../config/options.ts';
import { loadSettings } from '../../config/settings.ts';
import { AuditLog } from '../../telemetry/audit.ts';
import type { Invocation } from '../command.ts';

const LIVE: readonly SettingName[] = [
  'allowOrigin',
  'allowHost',
  'anonymous',
  'rateLimit',
  'maxConcurrent',
  'auditLog',
  'drainS',
  'tclTimeoutMs',
  'tclCalls',
  'tclSessions',
  'tclSessionIdleS',
  'tclSessionsMb',
];

/** Takes up all of the new settings that it can, or none. The audit log is opened again, for when it has been rotated. */
export async function reload({ flags, preset }: Invocation, server: App, service: HttpService): Promise<void> {
  let audit: AuditLog | undefined;
  try {
    const wanted = await loadSettings(flags, process.env, preset);
    // The server still listens where it did, so that is what decides who may call without a token.
    const next = { ...server.settings, ...Object.fromEntries(LIVE.map((name) => [name, wanted[name]])) };
    audit = next.auditLog ? new AuditLog(next.auditLog) : undefined;
    service.configure(next);
    server.relimit(next);
    Object.assign(server.settings, next);
    [server.audit, audit] = [audit, server.audit];
    const waiting = SETTING_NAMES.filter((name) => String(wanted[name]) !== String(next[name])).map(flagOf);
    log('info', `reloaded the settings.${waiting.length > 0 ? ` These take a restart: ${waiting.join(', ')}.` : ''}`);
  } catch (error) {
    log('error', `the settings were not reloaded, and the old ones stay. ${(error as Error).message}`);
  }
  audit?.close();
}
