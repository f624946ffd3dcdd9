import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { folderWith, gateway, listing, node, official } from '../support/gateway.ts';
import { ROOT, runPinion, scratch, writeTree } from '../support/processes.ts';

const [STRING, NUMBER] = [{ type: 'string' }, { type: 'number' }];
const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const range = (length, make) => Array.from({ length }, (_, n) => make(n));
const record = (length, make) => Object.fromEntries(range(length, (n) => [`p${n}`, make(n)]));
const taking = (name, v, $defs) => ({ name, inputSchema: object({ v }, { required: ['v'], $defs }) });

/** A schema, its type, a value that fits, and one that does not. */
const CASES = [
  [{ type: 'integer' }, 'number', '1', '"1"'],
  [{ type: ['string', 'null'] }, 'string | null', 'null', '1'],
  [{ ...STRING, nullable: true }, 'string | null', 'null', '1'],
  [{ enum: ['a"', -1, true, null] }, '"a\\"" | -1 | true | null', '-1', '"b"'],
  [{ const: 'x\u2028' }, '"x\\u2028"', '"x\\u2028"', '"x"'],
  [{ type: 'array', items: { anyOf: [STRING, NUMBER] } }, '(string | number)[]', '["a", 1]', '[true]'],
  [{ type: 'array', prefixItems: [STRING, NUMBER], minItems: 1, items: false }, '[string, number?]', '["a"]', '[1]'],
  [{ items: [STRING], minItems: 1, additionalItems: NUMBER }, '[string, ...number[]]', '["a", 1]', '["a", "b"]'],
  [{ additionalProperties: NUMBER }, '{ [key: string]: number }', '{ a: 1 }', '{ a: "" }'],
  [{ patternProperties: { '^a': NUMBER } }, '{ [key: string]: number }', '{ a: 1 }', '{ a: "" }'],
  [object({ a: STRING }, { additionalProperties: NUMBER }), '{ a?: string; [key: string]: unknown }', '{ b: 1 }', '1'],
  [object({ 'a-b': STRING, '': NUMBER }), '{ "a-b"?: string; ""?: number }', '{ "a-b": "" }', '{ ab: "" }'],
  [{ allOf: [object({ a: STRING }), { required: ['a'] }] }, '{ a?: string } & { a: unknown }', '{ a: "" }', '{}'],
  [
    { type: 'object', oneOf: [object({ op: { const: 'get' } }), object({ op: { const: 'put' } })] },
    '{ op?: "get" } | { op?: "put" }',
    '{ op: "put" }',
    '{ op: "cut" }',
  ],
  [{ $ref: 'https://example.invalid/a' }, 'unknown /* unresolved $ref */', '1'],
  [{ type: 'constructor', enum: 3, anyOf: {}, properties: [] }, 'unknown', '1'],
];

const TREE = { Node: object({ id: NUMBER, children: { type: 'array', items: ref('Node') } }, { required: ['id'] }) };
const ODD = [
  { ...taking('tree', ref('Node'), TREE), outputSchema: { ...TREE.Node, $defs: TREE } },
  taking('Tree', ref('Node'), { Node: STRING }),
  taking('self', { anyOf: [{ $ref: '#' }, STRING] }),
  taking('loop', ref('A'), { A: { anyOf: [object({ x: ref('B') }), ref('B')] }, B: { anyOf: [ref('A'), STRING] } }),
  { ...taking('a-b', { description: 'Ends */ here\n\u001b', default: '*/' }), description: '@ts-expect-error */' },
  { name: 'new', inputSchema: object({}) },
];
const HOSTILE = [
  taking('wide', object(record(8000, () => STRING))),
  taking(
    'deep',
    range(28, () => 0).reduce((inner) => object({ inner }), STRING),
  ),
  taking(
    'doubling',
    ref('p0'),
    record(2000, (n) => object({ a: ref(`p${n + 1}`), b: ref(`p${n + 1}`) })),
  ),
  taking(
    'chain',
    ref('p0'),
    record(3000, (n) => ({ anyOf: [ref(`p${n + 1}`), ref(`p${n + 2}`)] })),
  ),
  taking('choices', { enum: range(20_000, (n) => `c${n}`) }),
  taking('branches', { anyOf: range(9000, (n) => ({ const: n })) }),
  taking('tuple', { prefixItems: range(9000, () => NUMBER) }),
  taking('wordy', object(record(100, () => ({ ...STRING, description: 'word '.repeat(400) })))),
];
const TOOLS = [...CASES.map(([schema], n) => taking(`case${n}`, schema)), ...ODD, ...HOSTILE];
const SERVERS = { x: { ...listing(TOOLS), prefix: '' } };

/** What the project's compiler says of a script beside these declarations. */
function typeErrors(declarations, script) {
  const compilerOptions = { strict: true, noEmit: true, target: 'es2022', module: 'esnext', types: [] };
  const files = { 'tsconfig.json': { compilerOptions }, 'pinion.d.ts': declarations, 'a.ts': `${script}\nexport {};` };
  const { stdout, status } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), {
    cwd: writeTree(files),
    encoding: 'utf8',
  });
  assert.equal(status === 0, stdout === '');
  return stdout;
}

test('signatures', async (t) => {
  const server = await gateway(t, SERVERS);
  const inspect = (tool_path) => server.json('bin__inspect_tool', { tool_path });
  const compact = async (query) => (await server.json('bin__search_tools', { query, limit: 1 })).results[0].signature;

  await t.test('each kind of schema has its type', async () => {
    for (const [n, [, type]] of CASES.entries())
      assert.equal(await compact(`case${n}`), `tools.case${n}(args: { v: ${type} }): Promise<string>`);
    assert.equal(await compact('new'), 'tools.new(args?: {}): Promise<string>');
  });

  await t.test('inspect shows the output schema, and named types for references', async () => {
    const { outputSchema, signature } = await inspect('tree');
    assert.deepEqual(outputSchema, ODD[0].outputSchema);
    assert.match(signature, /^type Tree_Node = \{\n {2}id: number;\n {2}children\?: Tree_Node\[\];\n\};/);
    assert.match(signature, /\): Promise<\{\n {2}id: number;/);
  });

  await t.test('descriptions and defaults are comments that cannot be left', async () => {
    const lines = [
      'tools["a-b"](args: {',
      '  /** Ends *\\/ here @default "*\\/" */',
      '  v: unknown;',
      '}): Promise<string>',
    ];
    assert.equal((await inspect('a-b')).signature, lines.join('\n'));
  });

  await t.test('a huge schema gives a bounded signature, which says what it left out', async () => {
    const notice =
      /\/\* (circular or too large|too deep|too long|too long for comments|\d+ more|one of \d+ values) \*\//;
    for (const { name } of HOSTILE) {
      const [full, short] = [(await inspect(name)).signature, await compact(name)];
      assert.ok(full.length < 48_000 && short.length < 1200, `${name}: ${full.length}, ${short.length}`);
      assert.match(full, notice, name);
      assert.match(short, notice, name);
    }
  });

  await t.test('the compiler accepts them all, and tells right calls from wrong ones', async () => {
    await server.add('list', { name: 'sum', version: '2', parameters: [{ name: 'n', type_name: 'integer' }] });
    const calls = CASES.flatMap(([, , right, wrong], n) => [
      `tools.case${n}({ v: ${right} });`,
      wrong ? `// @ts-expect-error\ntools.case${n}({ v: ${wrong} });` : '',
    ]);
    const script = `${calls.join('\n')}
      const id: number | undefined = (await tools.tree({ v: { id: 1, children: [{ id: 2 }] } })).children?.[0]?.id;
      // @ts-expect-error
      tools.tree({ v: { id: 1, children: [{}] } });
      tools.Tree({ v: '' });
      tools.self({ v: { v: { v: '' } } });
      tools['a-b']({ v: 1 });
      tools.new();
      tools.user__kim__test__sum({ n: 1 });
      tools.user__kim__test__sum__v2({ n: 1 });`;
    assert.equal(typeErrors(runPinion(['types', `--data-dir=${server.folder}`]).stdout, script), '');
  });
});

test('pinion types declares real servers, for the tools that list shows', () => {
  const folder = folderWith({
    all: node(official('server-everything')),
    files: node(official('server-filesystem'), scratch()),
  });
  const run = (...args) => runPinion([...args, `--data-dir=${folder}`]).stdout;
  const shell = ['--privileged', '--shell', '--sandbox=off', `--filesystem-root=${scratch()}`];
  const declarations = run('types', ...shell);
  const script = `
    const sum: string = await tools['mcp__all__get-sum']({ a: 1, b: 2 });
    const text: string = (await tools.mcp__files__read_text_file({ path: 'a' })).content;
    const code: number | null = (await tools.shell_run({ command: 'true' })).exit_code;
    const failed: boolean | undefined = (await mcp.call('echo', { text })).isError;`;
  assert.equal(typeErrors(declarations, script), '');
  const wrong = ['tools.echo({ text: 1 });', 'tools.echo();', 'tools.ecko({});', 'tools.echo({ text: "", more: 1 });'];
  assert.equal(typeErrors(declarations, wrong.join('\n')).match(/^a\.ts/gm).length, wrong.length);

  for (const flags of [[], ['-n', 'xmcp', '-f', 'directory'], ['-f', 'zzqq']]) {
    const printed = run('types', ...flags);
    const declared = [...printed.split('declare const mcp')[0].matchAll(/^ {2}"?([\w-]+)"?\(args/gm)];
    const { tools } = JSON.parse(run('list', '--json', ...flags));
    assert.deepEqual(
      declared.map(([, name]) => name),
      tools.map(({ mcp_name }) => mcp_name),
    );
  }
});
