import { chromium, firefox } from 'playwright-core';
import { findProgram } from '../../src/sandbox/environment.ts';

const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

/** Names under .test lead to loopback, and no other name leads anywhere. */
export function launchChromium() {
  const names = '--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1';
  return chromium.launch({ executablePath: findProgram('chromium'), args: [...QUIET, names, '--no-proxy-server'] });
}

/** Stock Firefox, by WebDriver BiDi. It looks up no name, and its own services are off. */
export function launchFirefox() {
  const firefoxUserPrefs = {
    'network.dns.disabled': true,
    'network.trr.mode': 5,
    'network.proxy.type': 0,
    'network.captive-portal-service.enabled': false,
    'dom.push.connection.enabled': false,
    'browser.region.network.url': '',
    'browser.newtabpage.enabled': false,
    'services.settings.server': 'data:,#remote-settings-dummy/v1',
    'toolkit.telemetry.enabled': false,
  };
  return firefox.launch({ channel: 'moz-firefox', executablePath: findProgram('firefox-esr'), firefoxUserPrefs });
}
