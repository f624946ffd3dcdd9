// The official suite, which needs Node 22.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { childFile, gateway, node, official } from '../support/gateway.ts';
import { NEWER_NODE, needsNewerNode } from '../support/needs.ts';
import { ROOT } from '../support/processes.ts';

async function passes(...args) {
  const { error, output } = await new Promise((resolve) =>
    execFile(NEWER_NODE, [official('conformance'), ...args], { cwd: ROOT }, (error, stdout, stderr) =>
      resolve({ error, output: stdout + stderr }),
    ),
  );
  assert.ok(!error, output.slice(-6000));
  return output;
}

for (const [revision, era] of [
  ['2025-11-25', 'legacy'],
  ['2025-11-25', 'modern'],
  ['2026-07-28', 'modern'],
]) {
  test(`every required server scenario of ${revision} passes, over a ${era} child`, needsNewerNode, async (t) => {
    const server = await gateway(t, { fixture: { ...node(childFile('conformance'), era), prefix: '' } });
    await passes('server', '--url', server.url, '--requirements', revision);
    await passes('server', '--url', server.url, '--scenario', 'json-schema-2020-12', '--spec-version', revision);
  });
}

const command = `${process.execPath} --import tsx test/gateway/conformance-client.ts`;

const UNSCORED = ['client-credentials-basic', 'client-credentials-jwt', '2025-03-26-oauth-metadata-backcompat'];
const NOT_RUN = [
  // Without metadata Pinion cannot know that PKCE is checked, so it refuses unless the endpoints are named.
  'auth/2025-03-26-oauth-endpoint-fallback',
  // Pinion has only bearer tokens.
  'auth/dpop',
  'auth/dpop-nonce',
  // Pinion exchanges no ID tokens.
  'auth/enterprise-managed-authorization',
  // Pinion has no jwt-bearer grant.
  'auth/wif-jwt-bearer',
];
const tested = new Set();

for (const revision of ['2025-11-25', '2026-07-28']) {
  const required = readFileSync(join(official('conformance'), `../../requirements/${revision}.yaml`), 'utf8');
  for (const [, scenario] of required.split(/^client:|^not_scored:/m)[1].matchAll(/^\s*- (\S+)/gm)) {
    tested.add(scenario);
    test(`the client scenario ${scenario} of ${revision} passes`, needsNewerNode, () =>
      passes('client', '--command', command, '--scenario', scenario, '--spec-version', revision),
    );
  }
}

for (const scenario of UNSCORED.map((name) => `auth/${name}`)) {
  tested.add(scenario);
  test(`the unscored client scenario ${scenario} passes`, needsNewerNode, () =>
    passes('client', '--command', command, '--scenario', scenario),
  );
}

test('the auth scenarios that are not run are those that are listed with a reason', needsNewerNode, async () => {
  const offered = (await passes('list', '--client')).match(/auth\/\S+/g);
  assert.deepEqual(offered.filter((scenario) => !tested.has(scenario)).sort(), NOT_RUN);
});
