// Records a command that has changed something. This file is loaded only for such a command.
import { knownSecrets } from '../app/oversight/secrets.ts';
import { log } from '../base/log.ts';
import { messageOf } from '../base/shortage.ts';
import { openStore } from '../store/open.ts';
import { AuditLog } from '../telemetry/audit.ts';
import { History } from '../telemetry/history/history.ts';
import type { CallRecord } from '../telemetry/history/record.ts';
import type { Invocation } from './command.ts';

/** Other flags, and words after the first, may hold secrets. */
const SHOWN_FLAGS: readonly string[] = ['rights', 'tools', 'expires', 'grace', 'caller', 'all', 'replace'];

function audit(record: CallRecord, path: string): void {
  try {
    const auditLog = new AuditLog(path);
    auditLog.recordOccurrence(record);
    auditLog.close();
  } catch (error) {
    log('warning', `that is done, but has no line in the audit log. ${messageOf(error)}`);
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
  const caller = `cli:${SUDO_USER || USER || process.getuid?.()}`;
  await history.record({ caller, tool: `(${name})`, message }, (record) => {
    if (settings.auditLog) audit(record, settings.auditLog);
  });
  await history.close();
  await store.close();
}
