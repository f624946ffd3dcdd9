// Which release of uWebSockets.js Pinion names for each version of Node.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { officialBuild, UWS_RELEASES, uwsAdvice } from '../../src/transport/http/uws-binding.ts';
import { ROOT } from '../support/processes.ts';

test('each Node gets a release that has a binary for it', () => {
  const tags = { '20.16.0': 'v20.52.0', '24.9.1': 'v20.52.0', '25.0.0': 'v20.60.0', '26.1.0': 'v20.67.0' };
  for (const [node, tag] of Object.entries(tags)) {
    assert.equal(officialBuild(node), `github:uNetworking/uWebSockets.js#${tag}`);
    assert.ok(uwsAdvice(node).includes(`"npm install --allow-git=all ${officialBuild(node)}"`), node);
  }
  assert.match(uwsAdvice('26.1.0'), /glibc 2\.38/);
  assert.doesNotMatch(uwsAdvice('24.9.1'), /glibc/);
});

test('a Node that is newer than the table gets no release, and is told where to look', () => {
  assert.equal(officialBuild('99.0.0'), undefined);
  assert.match(uwsAdvice('99.0.0'), /for Node 99\.0\.0 at https:.*\/releases$/);
});

test('the manual has the same table', () => {
  const page = readFileSync(join(ROOT, 'docs/service.md'), 'utf8');
  const rows = UWS_RELEASES.map(
    ({ tag, nodes, glibc }) => `| ${nodes.join(', ')} | \`${tag}\`${glibc ? `, which needs glibc ${glibc}` : ''} |`,
  );
  assert.deepEqual(page.match(/^.*`v20\.\d+.*$/gm), rows);
});
