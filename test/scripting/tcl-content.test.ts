// What passes through a Tcl script besides text: media, bytes, resources, prompts and kept results.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { ROOT, writeTree } from '../support/processes.ts';
import { ok, sharedServer } from '../support/tcl.ts';

const EVERYTHING = join(ROOT, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

for (const runtime of ['wasm', 'tcl']) {
  describe(`--runtime ${runtime}`, runtime === 'tcl' ? needsProgram('tclsh') : {}, () => {
    const cwd = writeTree({ 'a.bin': BYTES, 'a.gif': 'GIF89a' });
    const config = writeTree({ 'c.json': { mcpServers: { all: { command: process.execPath, args: [EVERYTHING] } } } });
    const flags = ['--shell', '--sandbox=off', '--anonymous=basic,gateway,shell', '--tcl-output-kb=16'];
    const server = sharedServer({ cwd, args: [`--runtime=${runtime}`, `--config=${config}/c.json`, ...flags] });
    const contentOf = async (name, args) => (await post(server.url, toolCall(name, args))).json.result.content;
    const blocksOf = (script) => contentOf('bin__tcl_execute', { script });
    const IMAGE = 'mcp__all__get-tiny-image';

    test('an image passes through whole', async () => {
      const direct = await contentOf(IMAGE, {});
      const image = direct.find(({ type }) => type === 'image');
      assert.deepEqual(await blocksOf(`mcp::call ${IMAGE}`), direct);
      assert.deepEqual(await blocksOf(`return [mcp::call -json ${IMAGE}]`), direct);
      assert.deepEqual(await blocksOf(`json array {*}[mcp::parallel -json {${IMAGE} {} ${IMAGE} {}}]`), [
        ...direct,
        ...direct,
      ]);
      assert.deepEqual(await blocksOf(`puts look; return {${JSON.stringify(image)}}`), [
        { type: 'text', text: 'look\n' },
        image,
      ]);
      assert.match((await blocksOf(`mcp::call ${IMAGE}; mcp::call ${IMAGE}`)).at(-1).text, /2 calls gave this text/);
    });

    test('JSON that only mentions an image stays text', async () => {
      for (const json of ['{"type":"image","url":"a.png"}', '[{"type":"image"']) {
        assert.deepEqual(await server.run(`binary decode base64 ${btoa(json)}`), ok(json));
      }
    });

    test('bytes come from a file and go to one', async () => {
      const script = `set bytes [binary decode base64 [mcp::call read_file {path a.bin encoding base64}]]
        mcp::call write_file [list path b.bin content [binary encode base64 [string reverse $bytes]] encoding base64]`;
      assert.equal((await server.run(script)).isError, false);
      assert.deepEqual(readFileSync(join(cwd, 'b.bin')), Buffer.from(BYTES).reverse());
    });

    test('the words that stand for an image are not written in its place', async () => {
      const { text } = await server.run(
        'mcp::call write_file [list path b.gif content [mcp::call read_file {path a.gif}]]',
      );
      assert.match(text, /is a result with bytes/);
    });

    test('resources and prompts are read', async () => {
      const uri = '[dict get [lindex [mcp::resources] 0] uri]';
      const same = `string equal [mcp::readResource ${uri}] [json get [mcp::readResource -json ${uri}] contents 0 text]`;
      assert.deepEqual(await server.run(same), ok('1'));
      assert.equal((await blocksOf(`mcp::readResource ${uri}`))[0].type, 'resource');
      const name = '[lsearch -inline [lmap each [mcp::prompts] {dict get $each name}] *args-prompt]';
      const prompt = `dict get [lindex [dict get [mcp::getPrompt ${name} {city 007}] messages] 0] content text`;
      assert.match((await server.run(prompt)).text, /007/);
      assert.match((await server.run('try {mcp::readResource a:b} trap MCP why {set why}')).text, /a:b/);
      assert.match((await server.run('mcp::getPrompt')).text, /should be "mcp::getPrompt \?-json\? name/);
    });

    test('a value that is too large to return is kept for the next script', async () => {
      const [id] = /result_\w+/.exec((await server.run('string repeat ab 20000')).text);
      assert.deepEqual(await server.run(`string length [mcp::result ${id}]`), ok('40000'));
    });

    test('a script may be in a markdown fence', async () => {
      assert.deepEqual(await server.run('```tcl\nexpr {6 * 7}\n```'), ok('42'));
    });
  });
}
