import type { App } from '../../app/app.ts';
import { HttpService } from '../../app/http-service.ts';
import { writeToStderr } from '../../base/log.ts';
import { VERSION } from '../../base/product.ts';
import { ownerToken } from '../../config/settings.ts';
import { serveStdio as speakStdio } from '../../transport/stdio.ts';
import { type Invocation, openServer, print } from '../command.ts';
import { announceReady, tellSystemd } from '../systemd.ts';

/** Resolves on the first SIGTERM or SIGINT. A second one ends the process at once. */
function toldToStop(): Promise<void> {
  return new Promise((resolve) => {
    let told = false;
    const stop = (): void => {
      if (told) process.exit(1);
      told = true;
      resolve();
    };
    process.on('SIGTERM', stop).on('SIGINT', stop);
  });
}

export async function serveStdio(invocation: Invocation, given?: App): Promise<number> {
  const server = given ?? (await openServer(invocation));
  const { maxMessageMb, drainS } = server.settings;
  const dispatcher = server.startServing();
  const drained = toldToStop()
    .then(() => dispatcher.drain(drainS * 1000))
    .then(() => print(''));
  await Promise.race([speakStdio(dispatcher, server.owner, maxMessageMb * 2 ** 20), drained]);
  await server.stop();
  return 0;
}

export async function serve(invocation: Invocation, given?: App): Promise<number> {
  const server = given ?? (await openServer(invocation));
  const service = new HttpService(server, ownerToken(process.env));
  const { url, engine } = await service.listen();
  const stopped = toldToStop();
  process.on('SIGHUP', async () => (await import('./reload.ts')).reload(invocation, server, service));
  writeToStderr(`pinion ${VERSION} listening on ${url} (${engine})\n`);
  announceReady();

  await stopped;
  tellSystemd('STOPPING=1');
  await service.drain(server.settings.drainS * 1000);
  await server.stop();
  return 0;
}
