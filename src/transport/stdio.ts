import type { Caller } from '../core/caller.ts';
import type { Dispatcher } from '../protocol/dispatcher.ts';
import { errorJson } from '../protocol/jsonrpc.ts';
import { asLine, LineSplitter } from '../protocol/lines.ts';
import { Connection } from './connection.ts';
import { tooLarge } from './too-large.ts';

/** After EOF, running calls get this long to finish, so that `echo REQUEST | pinion` prints its answer. */
const GRACE_MS = 1500;

/** Serves one caller on stdin and stdout. Resolves when the caller has gone and all replies are written. */
export function serveStdio(dispatcher: Dispatcher, caller: Caller, maxMessageBytes: number): Promise<void> {
  const { stdin, stdout } = process;
  const send = (json: string): void => {
    stdout.write(asLine(json));
    // A host may write many requests before it reads any reply, so only a large backlog holds its input up.
    if (stdout.writableLength > 4 * maxMessageBytes) stdin.pause();
  };
  const connection = new Connection(dispatcher, caller, send);
  const lines = new LineSplitter(
    maxMessageBytes,
    (line) => dispatcher.receive(line, connection),
    () => send(errorJson(undefined, tooLarge(maxMessageBytes))),
  );

  const read = (chunk: Buffer): void => {
    stdout.cork();
    lines.push(chunk);
    stdout.uncork();
  };
  stdout.on('drain', () => {
    if (!caller.owner.ended) stdin.resume();
  });
  stdin.on('data', read);

  return new Promise((resolve) => {
    caller.owner.onEnd(() => {
      connection.close();
      stdin.off('data', read).pause();
      resolve();
    });
    const lost = (): void => {
      connection.close();
      resolve();
    };
    stdout.on('error', lost);
    stdin.on('error', lost);
    stdin.on('end', async () => {
      lines.endLine();
      await dispatcher.drain(GRACE_MS);
      connection.close();
      stdout.write('', () => resolve());
    });
  });
}
