// The commands that serve. They own the process: its signals, its heap and its dealings with systemd.

import type { App } from '../../app/app.ts';
import { logBug, writeToStderr } from '../../base/log.ts';
import { VERSION } from '../../base/product.ts';
import { loadSettings } from '../../config/settings.ts';
import { type Invocation, print, withApp } from '../command.ts';
import { collectWithin, noteCallForHeap } from '../heap.ts';
import { toldToStop } from '../signals.ts';
import { announceReady, notifySystemd } from '../systemd.ts';

function tendProcess(app: App): void {
  app.pipeline.observe({ ended: noteCallForHeap });
  app.runsOnDemand.firstUse.add(({ scheduler }) => scheduler.reviewed.add(noteCallForHeap));
  collectWithin(app.budget);
  // A bug in one caller's call must not end everyone else's.
  process.on('unhandledRejection', logBug);
}

export async function serveStdio(invocation: Invocation): Promise<number> {
  const untilStopped = (app: App): Promise<void> => {
    tendProcess(app);
    return Promise.race([app.serveStdio(), toldToStop()]);
  };
  await withApp(invocation, untilStopped, ['SIGHUP']);
  // Waits for the last replies to be written.
  await print('');
  return 0;
}

export function serve(invocation: Invocation): Promise<number> {
  const { flags, preset } = invocation;
  const untilStopped = async (app: App): Promise<number> => {
    tendProcess(app);
    const { url, engine } = await app.listen();
    const stopped = toldToStop();
    process.on('SIGHUP', () => app.reload(() => loadSettings(flags, process.env, preset.sources)));
    writeToStderr(`pinion ${VERSION} listening on ${url} (${engine})\n`);
    announceReady();

    await stopped;
    notifySystemd('STOPPING=1');
    return 0;
  };
  // `untilStopped` handles every signal itself.
  return withApp(invocation, untilStopped, []);
}
