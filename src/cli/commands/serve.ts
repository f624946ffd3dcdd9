// The commands that serve. They own the process: its signals, its heap and its dealings with systemd.

import type { App } from '../../app/app.ts';
import { logBug, writeToStderr } from '../../base/log.ts';
import { VERSION } from '../../base/product.ts';
import { loadSettings } from '../../config/settings.ts';
import type { Invocation } from '../command.ts';
import { print, withApp } from '../command.ts';
import { collectWithin, noteCallForHeap } from '../heap.ts';
import { announceReady, notifySystemd } from '../systemd.ts';

/** Resolves on the first SIGTERM or SIGINT. A second one ends the process at once. */
function toldToStop(): Promise<void> {
  return new Promise((resolve) => {
    let isStopping = false;
    const stop = (): void => {
      if (isStopping) process.exit(1);
      isStopping = true;
      resolve();
    };
    process.on('SIGTERM', stop).on('SIGINT', stop);
  });
}

function tendProcess(app: App): void {
  app.pipeline.observers.push(noteCallForHeap);
  collectWithin(app.budget);
  // A bug in one caller's call must not end everyone else's.
  process.on('unhandledRejection', logBug);
}

export async function serveStdio(invocation: Invocation): Promise<number> {
  await withApp(invocation, (app) => {
    tendProcess(app);
    return Promise.race([app.serveStdio(), toldToStop()]);
  });
  // Waits for the last replies to be written.
  await print('');
  return 0;
}

export function serve(invocation: Invocation): Promise<number> {
  const { flags, preset } = invocation;
  return withApp(invocation, async (app) => {
    tendProcess(app);
    const { url, engine } = await app.listen();
    const stopped = toldToStop();
    process.on('SIGHUP', async () => {
      const { reload } = await import('../../app/reload.ts');
      await reload(app, () => loadSettings(flags, process.env, preset.sources));
    });
    writeToStderr(`pinion ${VERSION} listening on ${url} (${engine})\n`);
    announceReady();

    await stopped;
    notifySystemd('STOPPING=1');
    return 0;
  });
}
