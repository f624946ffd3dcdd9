// Draws servers, credentials, policy rules and calls at random, and compares each outcome and audit line with a small model.
// SEEDS=7,8 runs other worlds.
import assert from 'node:assert/strict';
import { cpSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { childFile, node } from '../support/gateway.ts';
import { bearer, post } from '../support/http.ts';
import { modern, request, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { policyFile } from '../support/policy.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { ownServer } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';

const SEEDS = process.env.SEEDS?.split(',').map(Number) ?? [1, 2, 3, 4, 5, 6];
const STEPS = 250;

// The model. A tool is { name, right, alias?, general? }, and a credential { rights, tools? } or undefined.
const fits = (name, pattern) => name !== undefined && new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name);

function mayCall(on, { rights, tools = ['*'] }, tool) {
  const denials = tools.filter((pattern) => pattern[0] === '!').map((pattern) => pattern.slice(1));
  const allowances = denials.length === tools.length ? ['*'] : tools.filter((pattern) => pattern[0] !== '!');
  const isAllowed = allowances.some((pattern) => fits(tool.name, pattern) || fits(tool.alias, pattern));
  const isDenied = denials.some((pattern) => fits(tool.name, pattern) || fits(tool.general, pattern));
  return on.includes(tool.right) && rights.includes(tool.right) && isAllowed && !isDenied;
}

/** The first rule that fits. A resource or a prompt goes with all of its server's tools, and a prompt with its name. */
function ruleFor(rules, { id }, target) {
  const fitsTool = (pattern, { name, general }) => fits(name, pattern) || fits(general, pattern);
  return rules.find(({ tool, callers = ['*'], when }) => {
    if (!callers.some((pattern) => fits(id.split('#')[0], pattern))) return false;
    if (when && !fits(target.text, when.text)) return false;
    if (!target.ofServer) return fitsTool(tool, target);
    return target.ofServer.every((each) => fitsTool(tool, each)) || target.isDenied?.({ tools: [`!${tool}`] });
  });
}

/** `chain` is the tool that is called, after any that calls it. Gives whether it ran, and the lines, innermost first. */
function expected(world, credential, chain, holder = undefined) {
  const { on, rules } = world;
  if (credential === undefined) return { ran: false, lines: [] };
  const [first, ...rest] = chain;
  const isGranted =
    holder?.grants !== undefined &&
    mayCall(on, { rights: RIGHTS, tools: holder.grants }, first) &&
    mayCall(on, holder.grantor, first);
  const passes = first.ofServer
    ? first.ofServer.some((tool) => mayCall(on, credential, tool)) && !first.isDenied?.(credential)
    : mayCall(on, credential, first) || isGranted;
  if (!passes) return { ran: false, lines: [`${first.name} refused`] };
  const action = ruleFor(rules, credential, first)?.action;
  if (action === 'deny') return { ran: false, lines: [`${first.name} refused denied`] };
  const inner = rest.length > 0 ? expected(world, credential, rest, first) : { ran: true, lines: [] };
  return {
    ran: inner.ran,
    lines: [...inner.lines, `${first.name} ${inner.ran ? 'ok' : 'error'}${action ? ' allowed' : ''}`],
  };
}

// The world.
const RIGHTS = ['basic', 'gateway', 'shell', 'admin'];
const SAVED = 'user__kim__num__n';
const basic = (name) => ({ name, right: 'basic' });
const PATTERNS = [
  '*',
  '*',
  'bin__*',
  'bin__*',
  'echo',
  'sbin__*',
  'list_*',
  'user__*',
  SAVED,
  `${SAVED}__v1`,
  `${SAVED}__v2`,
].concat(['mcp__*', 'mcp__a__*', 'mcp__b__*', 'mcp__a__sum', 'mcp__b__secret', 'p_*', 'p_sum', '*secret']);

class World {
  tokens = new Map();
  versions = ['1'];
  prefixes = {};
  made = 0;
  folder = join(scratch(), 'data');

  constructor(random) {
    Object.assign(this, random);
    this.on = RIGHTS.filter((right) => ['basic', 'gateway'].includes(right) || this.below(3) > 0);
    this.anonymous = this.on.filter(() => this.below(2));
    this.saveVersion('1');
    this.wrappers = ['x', 'y', 'z'].map((name) => this.saveWrapper(name));
    for (const id of ['a', 'b']) this.replaceServer(id);
    for (const name of ['one', 'two', 'three']) this.replaceToken(name);
    this.replaceRules();
  }

  write(path, json) {
    if (this.below(2)) return writeTree({ [path]: json }, this.folder);
    writeTree({ [`${path}.new`]: json }, this.folder);
    renameSync(join(this.folder, `${path}.new`), join(this.folder, path));
  }

  saveVersion(version) {
    const script = `return "v${version} ran"`;
    const record = { format: 1, user: 'kim', package: 'num', name: 'n', version, description: '', script };
    this.write(`tools/${SAVED}__v${version}.json`, record);
  }

  drawPatterns() {
    const pattern = () => (this.below(3) === 0 ? '!' : '') + this.pick(PATTERNS);
    return [pattern(), ...this.several(4, pattern)];
  }

  /** The owner's calls, by which the test looks at the server, are always allowed. */
  replaceRules() {
    const rule = () => ({
      tool: this.pick(PATTERNS),
      action: this.pick(['allow', 'deny']),
      callers: this.pick([undefined, ['one', 'anonymous'], ['t*'], ['PINION_TOKEN']]),
      when: this.pick([undefined, undefined, { text: 'ech*' }, { text: 'other' }]),
    });
    const own = ['docs__molt_book', 'bin__mcp_list'].map((tool) => ({ tool, action: 'allow' }));
    this.rules = [...own, ...this.several(5, rule)];
    this.config = policyFile(this.rules, this.config);
  }

  drawAuthority() {
    const tools = this.below(4) === 0 ? undefined : this.drawPatterns();
    return { rights: RIGHTS.filter(() => this.below(5) > 0), tools };
  }

  /** A tool with grants, which makes the call that it is given. */
  saveWrapper(name) {
    const granted = { grants: this.drawPatterns(), grantor: this.drawAuthority() };
    const [script, parameters] = ['mcp::call -json $tool $json', [{ name: 'tool' }, { name: 'json' }]];
    const path = { user: 'kim', package: 'wrap', name, version: 'latest' };
    const record = { format: 2, ...path, description: '', script, parameters, ...granted };
    this.write(`tools/user__kim__wrap__${name}.json`, record);
    return { ...basic(`user__kim__wrap__${name}`), ...granted };
  }

  /** New settings make it cold again. */
  replaceServer(id) {
    this.prefixes[id] = id === 'b' && this.below(2) ? 'p_' : `mcp__${id}__`;
    const settings = { prefix: this.prefixes[id], auto_start: this.below(3) === 0, env: { LIFE: String(++this.made) } };
    this.write(`servers/${id}.json`, {
      format: 1,
      id,
      name: `life ${this.made}`,
      ...node(childFile('named'), id),
      ...settings,
    });
    return `life ${this.made}`;
  }

  replaceToken(name) {
    const authority = this.drawAuthority();
    const token = { secret: `secret${++this.made}`, ...authority };
    const record = tokenRecord(name, token.secret, authority);
    this.write(`tokens/${name}.json`, record);
    const old = this.tokens.get(name);
    this.tokens.set(name, { ...token, id: `${name}#${record.sha256.slice(0, 8)}` });
    return old;
  }

  serverTools(id) {
    return ['sum', 'secret'].map((own) => ({
      name: this.prefixes[id] + own,
      general: `mcp__${id}__${own}`,
      right: 'gateway',
      shows: `${id} ${own} 1`,
      relayed: { server_id: id, tool_name: own },
    }));
  }

  drawTool() {
    const saved = this.versions.map((version) => ({
      ...basic(`${SAVED}__v${version}`),
      alias: version === this.versions.at(-1) ? SAVED : undefined,
      general: SAVED,
      shows: `v${version} ran`,
    }));
    const builtIn = [
      { ...basic('echo'), shows: 'echoed', args: { text: 'echoed' } },
      { name: 'sbin__tcl_tool_reload', right: 'admin', shows: 'Reloaded', args: {} },
      { name: 'list_directory', right: 'shell', shows: 'marker', args: {} },
    ];
    return this.pick([...builtIn, ...saved, ...this.serverTools('a'), ...this.serverTools('b')]);
  }

  drawSpelling({ name, alias = name }) {
    const written = this.pick([name, alias]);
    const path = written
      .replace(/^user__/, '')
      .replace('__v', ':')
      .replaceAll('__', '/');
    const odd = [
      `/${path}`,
      `${'/'.repeat(100)}${path.replaceAll('/', '//')}`,
      written.replace(/^mcp__/, 'user__xmcp__'),
    ];
    return this.pick([written, written, ...odd]);
  }

  /** Gives a message, the chain of tools that it calls, and the text that shows that the last one ran. */
  drawToolCall() {
    const tool = this.drawTool();
    const [name, args] = [this.drawSpelling(tool), tool.args ?? { a: 1, text: 'echoed' }];
    const viaScript = (script) => [toolCall('bin__tcl_execute', { script }), basic('bin__tcl_execute')];
    const [wrapper, inner] = [this.pick(this.wrappers), this.pick(this.wrappers)];
    const wrapped = (called, given) => ({ tool: called, json: JSON.stringify(given) });
    const viaWrapper = (called, given) => [toolCall(wrapper.name, wrapped(called, given)), wrapper];
    const [message, ...outer] = this.pick([
      () => viaWrapper(name, args),
      () => viaWrapper(name, args),
      () => [...viaWrapper(inner.name, wrapped(name, args)), inner],
      () => [...viaWrapper('bin__exec_tool', { tool_path: name, params: args }), basic('bin__exec_tool')],
      () => [toolCall(name, args)],
      () => [modern(toolCall(name, args))],
      () => [[toolCall(name, args)]],
      () => viaScript(`mcp::call ${name} {${Object.entries(args).flat().join(' ')}}`),
      () => viaScript(`mcp::parallel -json {${name} {${JSON.stringify(args)}}}`),
      () => [toolCall('bin__exec_tool', { tool_path: name, params: args }), basic('bin__exec_tool')],
      () => [
        ...viaScript(`mcp::call -json bin__exec_tool {${JSON.stringify({ tool_path: name, params: args })}}`),
        basic('bin__exec_tool'),
      ],
      () =>
        tool.relayed
          ? [toolCall('bin__execute_mcp', { ...tool.relayed, params: args }), basic('bin__execute_mcp')]
          : [toolCall(name, args)],
    ])();
    return { message, chain: [...outer, { ...tool, text: args.text }], shows: tool.shows };
  }

  drawResourceRequest() {
    const id = this.pick(['a', 'b']);
    const ofServer = this.serverTools(id);
    const [uri, name] = [`pinion:${id}/${id}://note`, `${this.prefixes[id]}greet`];
    const isDenied = ({ tools = [] }) => tools.some((pattern) => pattern[0] === '!' && fits(name, pattern.slice(1)));
    const { message, ...rest } = this.pick([
      { message: request('resources/read', { uri }), chain: [{ name: uri, ofServer }], shows: `${id} note` },
      { message: request('prompts/get', { name }), chain: [{ name, ofServer, isDenied }], shows: `${id} greeting` },
    ]);
    return { message: this.pick([message, [message]]), ...rest };
  }
}

/** Changes the data folder, and waits until the server shows that it has noticed. */
async function change(world, ask, server) {
  const isRefused = (token) => eventually(async () => (await ask(request('ping'), token.secret)).status === 401);
  const listsVersion2 = async () => (await ask(request('tools/list'), 'owner')).body.includes(`${SAVED}__v2`);
  const replaceToken = async () => {
    const old = world.replaceToken(world.pick(['one', 'two', 'three']));
    await isRefused(old);
    world.revoked = old;
  };
  const replaceRules = async () => {
    const reloads = () => server.stderr.split('reloaded the settings').length;
    const before = reloads();
    world.replaceRules();
    server.child.kill('SIGHUP');
    await eventually(() => reloads() > before);
  };
  await world.pick([
    replaceToken,
    replaceToken,
    replaceRules,
    replaceRules,
    async () => {
      const had = world.versions.includes('2');
      world.versions = had ? ['1'] : ['1', '2'];
      if (had) rmSync(join(world.folder, `tools/${SAVED}__v2.json`));
      else world.saveVersion('2');
      await eventually(async () => (await listsVersion2()) !== had);
    },
    async () => {
      const name = world.replaceServer(world.pick(['a', 'b']));
      await eventually(async () => (await ask(toolCall('bin__mcp_list'), 'owner')).body.includes(`"${name}"`));
    },
    async () => {
      const backup = `${world.folder}.${++world.made}`;
      renameSync(world.folder, backup);
      for (const kind of ['tools', 'servers', 'tokens'])
        cpSync(join(backup, kind), join(world.folder, kind), { recursive: true });
      await eventually(async () => (await ask(request('tools/list'), 'owner')).body.includes(`${SAVED}__v1`));
      await replaceToken();
    },
  ])();
}

/** Of a server that has never run, no resource is listed, and a refusal does not start it to find out. */
const asIfWarm = ({ tool, outcome, decision }) =>
  `${outcome === 'refused' ? tool.replace(/^pinion:(\w)\/\(unlisted\)$/, 'pinion:$1/$1://note') : tool} ${[outcome, decision].join(' ').trim()}`;

describe('rights', { concurrency: 2 }, () => {
  for (const seed of SEEDS) {
    const { engine, options } = ENGINES[seed % ENGINES.length];
    test(`every outcome and audit line is the model's, in world ${seed} on ${engine}`, options, async (t) => {
      const [world, audit, cwd] = [new World(seeded(seed)), auditLog(), scratch()];
      const { on, anonymous, folder } = world;
      const switches = [on.includes('shell') && '--shell', on.includes('admin') && '--privileged'].filter(Boolean);
      const args = [`--data-dir=${folder}`, audit.flag, '--sandbox=off', `--anonymous=${anonymous.join() || 'none'}`];
      writeFileSync(join(cwd, 'marker'), '');
      const server = await ownServer(t, {
        engine,
        args: [...args, ...switches, `--config=${world.config}`],
        cwd,
        env: { PINION_TOKEN: 'owner' },
      });
      const ask = (message, secret) => post(server.url, message, secret ? bearer(secret) : {});
      /** The lines so far. The owner's call marks their end, so that a line too many shows too. */
      const auditLines = async () => {
        await ask(toolCall('docs__molt_book'), 'owner');
        const lines = [];
        while (lines.at(-1)?.tool !== 'docs__molt_book') lines.push(...(await audit.next()));
        return lines.slice(0, -1).filter(({ tool }) => tool !== 'bin__mcp_list');
      };

      const seen = new Set();
      for (let step = 0; step < STEPS; step++) {
        if (world.below(12) === 0) {
          await change(world, ask, server);
          // The wait for a revocation ends with a 401, which has a line.
          assert.ok((await auditLines()).every(({ reason }) => reason === 'bad_token'));
        }
        const [secret, credential] = world.pick([
          ...[...world.tokens.values(), ...world.tokens.values()].map((token) => [token.secret, token]),
          ['owner', { id: 'PINION_TOKEN', rights: RIGHTS }],
          [undefined, anonymous.length > 0 ? { id: 'anonymous', rights: anonymous } : undefined],
          [world.revoked?.secret ?? 'wrong', undefined],
        ]);
        const { message, chain, shows } = world.below(5) === 0 ? world.drawResourceRequest() : world.drawToolCall();
        const { status, body } = await ask(message, secret);
        const lines = await auditLines();
        const model = expected(world, credential, chain);
        const story = `step ${step}: ${JSON.stringify({ on, rules: world.rules, credential, message, body })}`;
        assert.equal(status === 401, credential === undefined, story);
        assert.equal(!/"(error|isError)":/.test(body) && body.includes(shows), model.ran, story);
        assert.deepEqual(lines.map(asIfWarm), credential ? model.lines : ['(request) refused'], story);
        assert.ok(
          lines.every(({ caller }) => caller === (credential?.id ?? '(unknown)')),
          story,
        );
        seen.add(`${chain.length > 1} ${model.ran}`);
      }
      assert.equal(seen.size, 4, 'direct and nested calls must each be both allowed and refused');
    });
  }
});
