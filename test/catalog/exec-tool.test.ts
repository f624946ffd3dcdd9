import assert from 'node:assert/strict';
import { test } from 'node:test';
import { relaying, scripted, tool } from '../support/relay.ts';

const blocksWith = (data) => [
  { type: 'image', data, mimeType: 'image/png' },
  { type: 'audio', data, mimeType: 'audio/wav' },
  { type: 'resource', resource: { uri: 'test://blob', blob: data } },
  { type: 'resource', resource: { uri: 'test://text', text: 'words' } },
];

test('images, audio and resources follow the JSON, which repeats 16,384 characters of base64', async (t) => {
  const server = await relaying(t, { child: scripted({ tools: [tool('give')] }) });
  const client = await server.client();
  const argumentsFor = (data) => ({
    tool_path: 'mcp__child__give',
    params: { result: { content: [{ type: 'text', text: 'a' }, ...blocksWith(data)] } },
  });
  for (const [length, isRepeated] of [
    [16_384, true],
    [16_388, false],
  ]) {
    const args = argumentsFor('A'.repeat(length));
    const direct = (await client.call(args.tool_path, args.params)).result.content;
    const [json, ...blocks] = (await client.call('bin__exec_tool', args)).result.content;
    assert.deepEqual(blocks, direct.slice(1));
    if (isRepeated) assert.deepEqual(JSON.parse(json.text).content, direct);
    else assert.doesNotMatch(json.text, /AAAA/);
  }
  const args = JSON.stringify(argumentsFor('A'.repeat(20_000)));
  const script = `return JSON.parse(await tools.bin__exec_tool(${args})).content[1].data.length`;
  assert.equal((await server.js(script)).text, '20000');
});
