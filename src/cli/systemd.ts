import { log } from '../base/log.ts';

const { NOTIFY_SOCKET, WATCHDOG_USEC } = process.env;

/** By way of systemd's own program, since Node has no datagram sockets of this kind. */
export function tellSystemd(state: string): void {
  if (!NOTIFY_SOCKET) return;
  const env = { PATH: process.env.PATH, NOTIFY_SOCKET };
  process.getBuiltinModule('node:child_process').execFile('systemd-notify', [state], { env }, (error) => {
    if (error) log('warning', `systemd was not told ${state}: ${error.message}`);
  });
}

/** The watchdog is fed from the event loop, so a server that has stalled is restarted. */
export function announceReady(): void {
  if (!NOTIFY_SOCKET) return;
  // No shell or child may speak for the service.
  for (const name of ['NOTIFY_SOCKET', 'WATCHDOG_USEC', 'WATCHDOG_PID']) delete process.env[name];
  tellSystemd('READY=1');
  if (WATCHDOG_USEC) setInterval(() => tellSystemd('WATCHDOG=1'), Number(WATCHDOG_USEC) / 3000).unref();
}
