import { writeSync } from 'node:fs';
import { VERSION } from '../../product.ts';
import { type Invocation, openServer } from '../command.ts';
import { ownerToken } from '../settings.ts';

export async function serveStdio(invocation: Invocation): Promise<number> {
  await (await openServer(invocation)).serveStdio();
  return 0;
}

export async function serve(invocation: Invocation): Promise<number> {
  const { url, engine } = await (await openServer(invocation)).serveHttp(ownerToken(process.env));
  // Not console.error, which takes a tenth of the start-up time to build its stream.
  writeSync(2, `pinion ${VERSION} listening on ${url} (${engine})\n`);
  return new Promise(() => {});
}
