import { chromium } from 'playwright-core';
import { findProgram } from '../../src/sandbox/environment.ts';

const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

/** Names under .test lead to loopback, and no other name leads anywhere. */
export function launchChromium() {
  const names = '--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1';
  return chromium.launch({ executablePath: findProgram('chromium'), args: [...QUIET, names, '--no-proxy-server'] });
}
