// A real server that publishes its own description, in Swagger 2.0.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { freePort } from '../../../bench/ports.ts';
import { needsProgram } from '../../support/needs.ts';
import { cleanEnv, eventually, scratch, writeTree } from '../../support/processes.ts';
import { startCommand } from '../../support/sign-in.ts';
import { pinionFor } from './support.ts';

async function startGitea(t) {
  const [folder, port] = [scratch(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const settings = `RUN_USER = ${process.getBuiltinModule('node:os').userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
`;
  writeTree({ 'app.ini': settings }, folder);
  const flags = ['--work-path', folder, '--config', join(folder, 'app.ini')];
  const options = { env: cleanEnv(), cwd: folder };
  const gitea = (...words) => promisify(execFile)('gitea', [...flags, ...words], options);
  await gitea('migrate');
  const user = [
    '--username=kim',
    '--password=not-a-real-one',
    '--email=kim@example.com',
    '--must-change-password=false',
  ];
  await gitea('admin', 'user', 'create', ...user);
  const { stdout } = await gitea('admin', 'user', 'generate-access-token', '--username=kim', '--scopes=all', '--raw');
  const server = spawn('gitea', [...flags, 'web'], { ...options, stdio: 'ignore' });
  t.after(() => server.kill('SIGKILL') && once(server, 'exit'));
  await eventually(() =>
    fetch(`${url}/api/healthz`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  return { url, token: stdout.trim().split('\n').at(-1) };
}

const SCRIPT = `
  const at = { owner: 'kim', repo: 'notes' };
  await tools.mcp__git__createCurrentUserRepo({ body: { name: 'notes', auto_init: true } });
  await tools.mcp__git__repoCreateFile({ ...at, filepath: 'a folder/é.txt', body: { content: btoa('Hello') } });
  for (const title of ['a', 'b', 'c']) await tools.mcp__git__issueCreateIssue({ ...at, body: { title } });
  const titles = [];
  for (let page = 1, hasMore = true; hasMore; page++) {
    const { structuredContent, _meta } = await mcp.call('mcp__git__issueListIssues', { ...at, page, limit: 2 });
    titles.push(...structuredContent.map(({ title }) => title));
    hasMore = /rel="next"/.test(_meta['pinion/http'].headers.link);
  }
  const attachment = { text: 'Twelve bytes', filename: 'note.txt' };
  const { name, size } = await tools.mcp__git__issueCreateIssueAttachment({ ...at, index: 1, body: { attachment } });
  const file = await tools.mcp__git__repoGetRawFile({ ...at, filepath: 'a folder/é.txt' });
  const deleted = await tools.mcp__git__repoDelete(at);
  const status = await tools.mcp__git__repoGet(at).catch((error) => error.status);
  return { titles: titles.sort(), name, size, file, deleted, status };`;

test("a script works with Gitea through the description at Gitea's own URL", needsProgram('gitea'), async (t) => {
  const { url, token } = await startGitea(t);
  const pinion = await pinionFor(t, { env: { GITEA_TOKEN: token } });
  // biome-ignore lint/suspicious/noTemplateCurlyInString: a reference to a variable.
  const flags = [`--openapi=${url}/swagger.v1.json`, '--header=Authorization: token ${GITEA_TOKEN}'];
  const { stdout } = await startCommand(pinion.folder, ['mcp', 'add', 'git', 'Gitea', ...flags]).ended;
  assert.match(stdout, new RegExp(`with \\d{3} tools\nIts requests go to ${url}/api/v1\nWith over 50 tools.*\n$`));
  assert.match(
    (await pinion.call('bin__search_tools', { query: 'create an issue' })).text,
    /mcp__git__issueCreateIssue\b/,
  );
  const { text, isError } = await pinion.js(SCRIPT);
  assert.equal(isError, false, text);
  assert.deepEqual(JSON.parse(text), {
    titles: ['a', 'b', 'c'],
    name: 'note.txt',
    size: 12,
    file: 'Hello',
    deleted: null,
    status: 404,
  });
});
