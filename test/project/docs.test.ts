// The examples in the README and the manual, run as a reader would run them.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { needsProgram } from '../support/needs.ts';
import { needsPostgres, newDatabase } from '../support/postgres.ts';
import { cleanEnv, commandsFolder, eventually, ROOT, runPinion, serve, writeTree } from '../support/processes.ts';
import { needsSandbox } from '../support/shell.ts';
import { ok, ownServer, sharedServer, withCalls } from '../support/tcl.ts';

const server = sharedServer({ args: ['--privileged', '--anonymous=basic,gateway,admin'] });
const manual = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
const pages = ['README.md', 'CHANGELOG.md', 'test/promises.md', ...manual.map((name) => `docs/${name}`)];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, body]) => body);

/** A command starts with `$ ` and goes on in indented lines. Its output follows, and may end in `…`. */
async function runConsole(block, env) {
  // Each command has a shell of its own, so a lone `export` is repeated for the rest of the block.
  let exports = '';
  for (const [, command, shown] of block.matchAll(/^\$ (.*\n(?: {4}.*\n)*)((?:[^$].*\n)*)/gm)) {
    // The servers that the pages fetch with npx are among the devDependencies.
    const script = (exports + command)
      .replaceAll('localhost:8080', `localhost:${server.port}`)
      .replaceAll('npx -y @modelcontextprotocol/', 'mcp-')
      .replace(/"npx", "args": \["-y", "@modelcontextprotocol\/(.*?)"\]/, '"mcp-$1"');
    // An example may wait for a server that it started. `timeout` ends both, if that never comes.
    const { stdout } = await promisify(execFile)('timeout', ['180', 'sh', '-c', script], { env, cwd: env.HOME });
    if (/^export \S+\n$/.test(command)) exports += command;
    const [start, rest] = shown.trimEnd().split('…');
    assert.equal(rest === undefined ? stdout.trimEnd() : stdout.slice(0, start.length), start, command);
  }
}

const readerEnv = () => cleanEnv({ PATH: `${commandsFolder()}:${ROOT}/node_modules/.bin:${process.env.PATH}` });
const usesDatabase = (page) => /\$DATABASE\b/.test(read(page));
const followed = new Map();

/** Runs a page's commands, once, and gives the environment that they ran in. */
function followPage(page) {
  const follow = async (env) => {
    if (usesDatabase(page)) env.DATABASE = await newDatabase();
    for (const block of blocks(read(page), 'console')) await runConsole(block, env);
    return env;
  };
  if (!followed.has(page)) followed.set(page, follow(readerEnv()));
  return followed.get(page);
}

/** Starts a server as a host would, and gives a function that calls a listed tool for its text. */
async function connect(t, { command, args }, env) {
  const client = new Client({ name: 'reader', version: '1' });
  await client.connect(new StdioClientTransport({ command, args, env, cwd: env.HOME, stderr: 'ignore' }));
  t.after(() => client.close());
  const { tools } = await client.listTools();
  return async (name, args) => {
    assert.ok(tools.map((tool) => tool.name).includes(name), `${name} is listed`);
    const { content, isError } = await client.callTool({ name, arguments: args });
    assert.ok(!isError, content[0].text);
    return content[0].text;
  };
}

const hostEntry = (page) => JSON.parse(blocks(read(page), 'json')[0]).mcpServers.pinion;

function needsOf(page) {
  if (usesDatabase(page)) return needsPostgres;
  return /--confine|--shell/.test(blocks(read(page), 'console').join()) ? needsSandbox : needsProgram('curl');
}

for (const page of pages) {
  const text = read(page);
  if (blocks(text, 'console').length > 0) {
    test(`${page}: commands print what is shown`, needsOf(page), async () => {
      await followPage(page);
    });
  }
  for (const language of ['tcl', 'js']) {
    const scripts = blocks(text, language).filter((script) => language === 'tcl' || script.includes('// =>'));
    if (scripts.length === 0) continue;
    test(`${page}: ${language} scripts give what is shown`, async () => {
      for (const script of scripts) {
        const shown = [...script.matchAll(/^(?:#|\/\/) => (.*)$/gm)].map(([, line]) => line).join('\n');
        const { text: given, isError } = await server.call(`bin__${language}_execute`, { script });
        assert.deepEqual([given.trimEnd(), isError], [shown, false], script);
      }
    });
  }
}

// The README's own kill lands anywhere. Here a filter loses one write's request or answer, so that the kill lands there.
for (const [lost, command] of [
  ['request', 'tee requests | grep --line-buffered -vF "paid 3" | mcp-server-filesystem .'],
  ['answer', 'tee requests | mcp-server-filesystem . | grep --line-buffered -vF "+paid 3"'],
]) {
  test(`the README's script makes each write once, if it is killed when the ${lost} is on its way`, async (t) => {
    const env = readerEnv();
    const cwd = writeTree({ ledger: 'END\n' });
    const textOf = (name) => readFileSync(join(cwd, name), 'utf8');
    const add = (line) => runPinion(['mcp', 'add', 'files', 'Files', '--', 'sh', '-c', line], { env, cwd });
    const [, script] = /'(script=.*?)'/s.exec(read('README.md'));
    add(command);
    runPinion(['run', 'js_execute', 'background=true', script.replace('<= 400', '<= 5')], { env });

    const first = await serve({ env });
    await eventually(() => textOf(lost === 'request' ? 'requests' : 'ledger').includes('paid 3'));
    await first.stop();
    assert.equal(textOf('ledger').match(/paid/g).length, lost === 'request' ? 2 : 3);

    add('mcp-server-filesystem .');
    t.after((await serve({ env })).stop);
    await eventually(() => / done /.test(runPinion(['runs', 'list'], { env }).stdout));
    assert.equal(textOf('ledger'), 'paid 1\npaid 2\npaid 3\npaid 4\npaid 5\nEND\n');
  });
}

test('the figures of scripts.md are what a host measures, with Pinion and without', async (t) => {
  const env = await followPage('docs/scripts.md');
  const direct = await connect(t, { command: 'mcp-server-filesystem', args: ['logs'] }, env);
  const listing = await direct('list_directory', { path: '.' });
  const files = await Promise.all(listing.match(/day-\w+/g).map((path) => direct('read_text_file', { path })));
  const answers = [listing, ...files];

  const [, script] = /'script=(.*?)'/s.exec(read('docs/scripts.md'));
  const pinion = await connect(t, hostEntry('README.md'), env);
  const answer = await pinion('bin__js_execute', { script });

  const bytes = (text) => `${Buffer.byteLength(text).toLocaleString('en-US')} bytes`;
  assert.equal(
    /those \d+ calls.*?reads \*\*.*?\*\*/.exec(read('docs/scripts.md').replaceAll('\n', ' '))[0],
    `those ${answers.length} calls give the model **${bytes(answers.join(''))}** to read. ` +
      `With Pinion it writes a script of ${bytes(script)}, and reads **${bytes(answer)}**`,
  );
});

test("after the laptop's walk-through, a host can call the saved tool", async (t) => {
  const pinion = await connect(t, hostEntry('docs/laptop.md'), await followPage('docs/laptop.md'));
  assert.equal(await pinion('user__me__memory__who_uses', { what: 'Postgres' }), '["billing"]');
});

// The whole page takes root and a container: see test/service/team-walk-through.sh.
test("the team's config file lets a token read the handbook, and nothing more", async (t) => {
  const [, config] = /<<'END'\n(.*?)^END/ms.exec(read('docs/team.md'));
  const env = readerEnv();
  const handbook = writeTree({ 'deploys.md': 'Tuesdays' });
  writeTree({ '.config/pinion/config.json': config.replace('/srv/handbook', handbook) }, env.HOME);
  const [, create] = /(token create .*)\)/.exec(read('docs/team.md'));
  const token = runPinion(create.split(' '), { env }).stdout.trim();
  const anonymous = await ownServer(t, { env });
  const member = withCalls(anonymous, { Authorization: `Bearer ${token}` });

  const path = 'deploys.md';
  assert.deepEqual(await member.call('mcp__handbook__read_text_file', { path }), ok('Tuesdays'));
  assert.ok((await member.call('mcp__handbook__write_file', { path, content: '' })).refused);
  assert.ok((await anonymous.call('mcp__handbook__read_text_file', { path })).refused);
});

test("the team's steps for tokens and failures print what is shown", needsProgram('curl'), async (t) => {
  const page = read('docs/team.md');
  const [, config] = /<<'END'\n(.*?)^END/ms.exec(page);
  const env = readerEnv();
  const handbook = writeTree({ 'deploys.md': 'Deploys happen on Tuesdays.\n' });
  writeTree({ '.config/pinion/config.json': config.replace('/srv/handbook', handbook) }, env.HOME);
  const { port } = await ownServer(t, { env });
  const steps = blocks(page, 'sh')
    .filter((block) => /\$token|token=|read_handbook/.test(block) && !block.includes('systemctl'))
    .join('')
    .replaceAll('sudo pinion --data-dir /var/lib/pinion', 'pinion')
    .replace(/https:\S+ --resolve \S+ --cacert \S+/, `localhost:${port}/mcp`);

  let { stdout } = await promisify(execFile)('bash', ['-e', '-c', steps], { env });
  for (const [, shown] of steps.matchAll(/^# => (.*)/gm)) {
    assert.ok(stdout.includes(shown), `${shown} is not in: ${stdout}`);
    stdout = stdout.slice(stdout.indexOf(shown) + shown.length);
  }
  assert.match(steps, /calls --failed.*token rotate.*token revoke/s);
});

const prose = (page) => read(page).replace(/^```.*?^```/gms, '');
const withoutCode = (text) => text.replace(/`[^`\n]*`/g, '');

/** The anchors that GitHub gives to a page's headings. */
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file, and to a heading if it names one', () => {
  const broken = [];
  for (const page of pages) {
    for (const [link, path, anchor] of withoutCode(prose(page)).matchAll(/\]\(([\w./-]*)(?:#([^)]*))?\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      const isFound = existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
      if (!isFound) broken.push(`${page}: ${link}`);
    }
  }
  assert.deepEqual(broken, []);
});

test('the README links to every page', () => {
  const unlinked = pages.filter((page) => dirname(page) === 'docs' && !read('README.md').includes(`](${page})`));
  assert.deepEqual(unlinked, []);
});

test('every page has an example that runs', () => {
  // These have tests of their own: the team's walk-through, the packed library, and the benchmarks themselves.
  const elsewhere = ['docs/team.md', 'docs/library.md', 'docs/benchmarks.md'];
  const hasExample = (page) => ['console', 'tcl'].some((language) => blocks(read(page), language).length > 0);
  const bare = pages.filter((page) => dirname(page) === 'docs' && !elsewhere.includes(page) && !hasExample(page));
  assert.deepEqual(bare, []);
});
