import type { JsonText } from '../base/json-bytes.ts';
import type { Caller } from '../core/caller.ts';
import type { Dispatcher } from '../protocol/dispatcher.ts';
import { errorJson, tooLarge } from '../protocol/jsonrpc.ts';
import { asLine, LineSplitter } from '../protocol/lines.ts';
import type { SoleClient } from '../protocol/sole-client.ts';
import { Channel } from './channel.ts';

/** After EOF, running calls get this long to finish, so that `echo REQUEST | pinion` prints its answer. */
const GRACE_MS = 1500;

/** Serves one caller on stdin and stdout. Resolves when the caller has gone and all replies are written. */
export function serveStdio(
  dispatcher: Dispatcher,
  caller: Caller,
  maxMessageBytes: number,
  soleClient: SoleClient,
): Promise<void> {
  const { stdin, stdout } = process;
  const { account, owner } = caller;
  const input = caller.openHold();
  const backlog = caller.openHold();
  // A host may write many requests before it reads any reply, so only a large backlog holds its input up.
  const maxBacklog = Math.min(4 * maxMessageBytes, account.budget.memory.capacity / 4);
  const send = (json: JsonText): void => {
    stdout.write(asLine(json));
    if (!stdout.writableNeedDrain) return;
    backlog.resize(stdout.writableLength);
    if (stdout.writableLength > maxBacklog) account.time.setPaused(true);
  };
  const channel = new Channel(dispatcher, caller, send, soleClient);
  const lines = new LineSplitter(maxMessageBytes, {
    onLine: (line: Buffer): void => dispatcher.receive(line, channel),
    onTooLong: (): void => send(errorJson(undefined, dispatcher.overLimit(caller, tooLarge(maxMessageBytes)))),
    lease: input,
  });

  const resumeIfReady = (): void => {
    if (!owner.ended && stdout.writableLength <= maxBacklog) stdin.resume();
  };
  const read = (chunk: Buffer): void => {
    stdout.cork();
    lines.push(chunk);
    stdout.uncork();
    if (!account.time.mustWait && stdout.writableLength <= maxBacklog) return;
    stdin.pause();
    account.time.later(resumeIfReady);
  };
  stdout.on('drain', () => {
    backlog.release();
    account.time.setPaused(false);
    void account.time.inTurn(resumeIfReady);
  });
  stdin.on('data', read);

  return new Promise((resolve) => {
    const leave = (): void => {
      account.time.setPaused(false);
      channel.close();
      resolve();
    };
    owner.onEnd(() => {
      stdin.off('data', read).pause();
      leave();
    });
    stdout.on('error', leave);
    stdin.on('error', leave);
    stdin.on('end', async () => {
      lines.endLine();
      // Messages that still wait for their turn have yet to get their time.
      await account.time.inTurn(() => {});
      await dispatcher.drain(GRACE_MS);
      channel.close();
      stdout.write('', () => resolve());
    });
  });
}
