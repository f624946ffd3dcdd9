import type { Caller } from '../access/rights.ts';
import type { Dispatcher } from '../protocol/dispatcher.ts';
import { errorJson } from '../protocol/jsonrpc.ts';
import { LineSplitter } from '../protocol/lines.ts';
import type { Session } from '../protocol/session.ts';
import { Connection } from './connection.ts';
import { tooLarge } from './too-large.ts';

/** After EOF, running calls get this long to finish, so that `echo REQUEST | pinion` prints its answer. */
const GRACE_MS = 1500;
/** A call that is told to stop gets this long to say so. */
const STOP_MS = 400;
const POLL_MS = 5;

async function settle({ calls }: Session, limitMs: number): Promise<void> {
  const deadline = performance.now() + limitMs;
  while (calls.size > 0 && performance.now() < deadline) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}

async function windDown(session: Session): Promise<void> {
  for (const call of session.calls) if (call.endless) call.stop();
  await settle(session, GRACE_MS);
  for (const call of session.calls) call.stop();
  await settle(session, STOP_MS);
}

/** Serves one caller on stdin and stdout. Resolves when the caller has gone and all replies are written. */
export function serveStdio(dispatcher: Dispatcher, caller: Caller, maxMessageBytes: number): Promise<void> {
  const { stdin, stdout } = process;
  const send = (json: string): void => {
    stdout.write(`${json}\n`);
    // A host may write many requests before it reads any reply, so only a large backlog holds its input up.
    if (stdout.writableLength > 4 * maxMessageBytes) stdin.pause();
  };
  const connection = new Connection(dispatcher, caller, send);
  const lines = new LineSplitter(
    maxMessageBytes,
    (line) => dispatcher.receive(line, connection),
    () => send(errorJson(undefined, tooLarge(maxMessageBytes))),
  );

  stdout.on('drain', () => stdin.resume());
  stdin.on('data', (chunk: Buffer) => {
    stdout.cork();
    lines.push(chunk);
    stdout.uncork();
  });

  return new Promise((resolve) => {
    stdout.on('error', () => resolve());
    stdin.on('error', () => resolve());
    stdin.on('end', async () => {
      lines.endLine();
      await windDown(connection.session);
      stdout.write('', () => resolve());
    });
  });
}
