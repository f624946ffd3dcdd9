import { hashOf } from '../../src/auth/tokens.ts';
import { type Call, overHttp } from '../client.ts';
import { OAuthClient } from '../oauth.ts';
import { saveRecord } from '../setup.ts';
import type { Subject } from '../subject.ts';

const REPLY_LIMIT_MS = 90_000;

/** The token with which OAuth clients are connected. */
export const PERSON = 'person';

let serial = 0;

/** A running server, and what is needed to put it to work. */
export interface Scene {
  subject: Subject;
  port: number;
  call: Call;
  oauth: OAuthClient;
  below(bound: number): number;
  /** A number that no other call has had. */
  next(): number;
}

export function addPerson(dataFlag: string): void {
  saveRecord(dataFlag, 'tokens', PERSON, { name: PERSON, sha256: hashOf(PERSON), rights: ['basic', 'shell'] });
}

/** A call that fails if its reply is missing. */
export function impatient(port: number, token?: string): Call {
  const call = overHttp(port, token);
  return (name, args, signal = AbortSignal.timeout(REPLY_LIMIT_MS)) => call(name, args, signal);
}

export async function sceneOf(subject: Subject, below: Scene['below']): Promise<Scene> {
  const port = await subject.port();
  return { subject, port, call: impatient(port), oauth: new OAuthClient(port), below, next: () => ++serial };
}
