// Records a command that has changed something. This file is loaded only for such a command.
import { knownSecrets } from '../app/oversight/secrets.ts';
import { log } from '../base/log.ts';
import { messageOf } from '../base/shortage.ts';
import { openStore } from '../store/open.ts';
import { AuditLog } from '../telemetry/audit.ts';
import { History } from '../telemetry/history/history.ts';
import type { CallRecord } from '../telemetry/history/record.ts';
import { shownSettings, withoutPath } from '../telemetry/history/subject.ts';
import type { Invocation } from './command.ts';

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
  // What follows a name and two more words are the arguments of a server or a tool.
  const message = [...words.slice(0, 3).map(withoutPath), ...shownSettings(flags)].join(' ');
  const store = openStore(settings);
  const history = new History(() => store.history(), knownSecrets({ token: PINION_TOKEN, settings }));
  const caller = `cli:${SUDO_USER || USER || process.getuid?.()}`;
  await history.record({ caller, tool: `(${name})`, message }, (record) => {
    if (settings.auditLog) audit(record, settings.auditLog);
  });
  await history.close();
  await store.close();
}
