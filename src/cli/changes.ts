// Records a command that has changed something. This file is loaded only for such a command.
import { knownSecrets } from '../app/oversight/secrets.ts';
import { log } from '../base/log.ts';
import { messageOf } from '../base/shortage.ts';
import { withTimeout } from '../base/waiting.ts';
import type { Settings } from '../config/options.ts';
import { openStore } from '../store/open.ts';
import { AuditLog } from '../telemetry/audit.ts';
import { History } from '../telemetry/history/history.ts';
import type { CallRecord } from '../telemetry/history/record.ts';
import { askRunning } from '../transport/control.ts';
import type { Invocation } from './command.ts';

/** Other flags, and words after the first, may hold secrets. */
const SHOWN_FLAGS: readonly string[] = ['rights', 'tools', 'expires', 'grace', 'caller', 'all', 'replace'];
const ASK_MS = 2000;

/** A server may have its audit log by a flag, of which a command knows nothing. */
async function auditLogsFor(record: CallRecord, { auditLog, dataDir }: Settings): Promise<string[]> {
  if (auditLog) return [auditLog];
  const answers = await withTimeout(askRunning(dataDir, { toAudit: record }, true), ASK_MS, undefined);
  if (answers === undefined) throw new Error('A running Pinion gave no answer.');
  return [...new Set(answers)].filter((path) => typeof path === 'string');
}

async function audit(record: CallRecord, settings: Settings): Promise<void> {
  for (const path of await auditLogsFor(record, settings)) {
    const auditLog = new AuditLog(path);
    auditLog.recordOccurrence(record);
    auditLog.close();
  }
}

export async function recordCommand(name: string, { words, flags, settings }: Invocation): Promise<void> {
  const { SUDO_USER, USER, PINION_TOKEN } = process.env;
  const shownFlags = SHOWN_FLAGS.filter((flag) => flags[flag] !== undefined).map((flag) =>
    flags[flag] === true ? `--${flag}` : `--${flag} ${flags[flag]}`,
  );
  const message = [...words.slice(0, 1), ...shownFlags].join(' ');
  const store = openStore(settings);
  const history = new History(() => store.history(), knownSecrets({ token: PINION_TOKEN }));
  let auditing: Promise<void> | undefined;
  await history.record(
    { caller: `cli:${SUDO_USER || USER || process.getuid?.()}`, tool: `(${name})`, message },
    (record) => {
      auditing = audit(record, settings).catch((error: unknown) =>
        log('warning', `that is done, but may have no line in the audit log. ${messageOf(error)}`),
      );
    },
  );
  await Promise.all([auditing, history.close()]);
  await store.close();
}
