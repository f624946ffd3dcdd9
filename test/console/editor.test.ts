import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { folderWith, gateway, listing, node } from '../support/gateway.ts';
import { metricsOf } from '../support/http.ts';
import { eventually, writeTree } from '../support/processes.ts';
import { ADMIN, newTool, sharedServer } from '../support/tcl.ts';
import { argument, button, choose, gone, goTo, IN_CHROMIUM, resultOf, scriptIn, visit, writeScript } from './page.ts';

const AWKWARD = 'a "b" $c [d] {e \\ \u2028 😀\nf';

describe('in Chromium', IN_CHROMIUM, () => {
  const folder = folderWith({ a: listing([{ name: 'get-env' }]) });
  const server = sharedServer({ args: [...ADMIN, `--data-dir=${folder}`] });
  const stored = (name) => JSON.parse(readFileSync(join(folder, `tools/${name}.json`), 'utf8'));
  const field = (page, name) => page.getByRole('form', { name: 'Save as a tool' }).locator(`[name=${name}]`);

  async function open(page, name) {
    await page.getByLabel('Saved tool').selectOption(name);
    await button(page, 'Open').click();
    await page.getByRole('heading', { name }).waitFor();
  }

  test('both languages are highlighted and numbered, and the line of an error is marked until an edit', async (t) => {
    const page = await visit(t, server, { tab: 'editor' });
    const scripts = { JavaScript: 'const a: number = 1;\nnope();\nreturn a;', Tcl: 'set a 1\nnope\nset a' };
    for (const [language, script] of Object.entries(scripts)) {
      await page.getByLabel(language, { exact: true }).check();
      await writeScript(page, script);
      const keyword = page.locator('.cm-line span').getByText(script.split(' ')[0], { exact: true }).first();
      assert.equal(await keyword.evaluate((span) => getComputedStyle(span).color), 'rgb(122, 52, 184)');
      await page.locator('.cm-lineNumbers').getByText('3').waitFor();
      await page.keyboard.press('Control+Enter');
      assert.match(await page.locator('.cm-errorLine').textContent(), /^nope/);
      await page.keyboard.type(' ');
      await gone(page.locator('.cm-errorLine'));
      assert.equal(await scriptIn(page), `${script} `);
    }
    await page.keyboard.press('Tab');
    await button(page, 'Run').and(page.locator(':focus')).waitFor();
  });

  test("tools' names are completed", async (t) => {
    await server.call('sbin__mcp_connect', { server_id: 'a' });
    const page = await visit(t, server, { tab: 'editor' });
    const completions = [
      ['tools.bin__js_ex', 'tools.bin__js_execute'],
      ['tools.mcp__a__g', "tools['mcp__a__get-env']"],
      ['mcp::call -json mcp__a__g', 'mcp::call -json mcp__a__get-env'],
    ];
    for (const [typed, completed] of completions) {
      await writeScript(page, typed.slice(0, -1));
      await page.keyboard.type(typed.at(-1));
      await page.locator('.cm-tooltip-autocomplete li').first().click();
      assert.equal(await scriptIn(page), completed);
    }
  });

  test('a cancelled script keeps its output, and a reload keeps both', async (t) => {
    const page = await visit(t, server, { tab: 'tcl' });
    await page.getByLabel('Tcl', { exact: true }).check();
    await writeScript(page, 'puts [string reverse ylrae]; after 60000');
    await button(page, 'Run').click();
    await page.getByText('early').waitFor();
    await button(page, 'Cancel').click();
    await page.getByText('Cancelled.').waitFor();
    await eventually(async () => /requests_running 0/.test(await metricsOf(server)));
    await page.reload();
    await page.getByText('early').waitFor();
    assert.equal(await scriptIn(page), 'puts [string reverse ylrae]; after 60000');
  });

  const scripts = { JavaScript: 'return [args, typeof args.n]', Tcl: 'list $n $text $rows [llength $rows]' };
  for (const [language, script] of Object.entries(scripts)) {
    test(`${language}: parameters are fields, a try gives what the saved tool does, and it is saved once`, async (t) => {
      const page = await visit(t, server, { tab: 'editor' });
      await page.getByLabel(language, { exact: true }).check();
      await writeScript(page, script);
      for (const [index, [name, type]] of Object.entries({ n: 'integer', text: 'string', rows: 'array' }).entries()) {
        await button(page, 'Add a parameter').click();
        const row = page.getByRole('group', { name: `Parameter ${index + 1}` });
        await row.getByLabel('Name').fill(name);
        await row.getByLabel('Type').selectOption(type);
        await row.getByLabel('required').check();
      }
      const rows = [1, { 'a b': AWKWARD }, []];
      const typed = { n: '4', text: AWKWARD, rows: JSON.stringify(rows) };
      for (const [name, text] of Object.entries(typed)) await argument(page, name).fill(text);
      const tried = await resultOf(page, 'Run');

      const texts = { user: 'me', package: 'try', name: language, description: 'Two\nlines' };
      for (const [name, text] of Object.entries(texts)) await field(page, name).fill(text);
      await button(page, 'Save').dblclick({ delay: 100 });
      const name = `user__me__try__${language}`;
      await page.getByRole('heading', { name }).waitFor();
      await page.getByText('added successfully').waitFor();
      assert.deepEqual(await server.call(name, { n: 4, text: AWKWARD, rows }), { text: tried, isError: false });
      assert.deepEqual(stored(name).parameters[0], { name: 'n', type_name: 'integer', required: true });
      assert.equal(stored(name).description, 'Two\nlines');
    });
  }

  test('a saved tool is opened, changed and replaced, and loses no other field', async (t) => {
    const record = {
      ...newTool('json get $rows 0', { name: 'whole', version: '1.2' }),
      format: 2,
      parameters: [{ name: 'rows', type_name: 'list', required: true, description: 'The rows' }],
      examples: [{ arguments: { rows: [7, 7] }, expected: '7' }],
      grants: ['mcp__a__*', '!mcp__a__secret'],
      json_arguments: true,
    };
    const name = 'user__kim__test__whole__v1_2';
    writeTree({ [`tools/${name}.json`]: record }, folder);
    const page = await visit(t, server);
    await choose(page, name);
    await button(page, 'Edit').click();
    assert.equal(await scriptIn(page), record.script);
    await writeScript(page, 'json get $rows 1');
    await argument(page, 'rows').fill('[1, 2]');
    assert.equal(await resultOf(page, 'Run'), '2');
    await button(page, 'Replace').click();
    await page.getByText('replaced successfully').waitFor();
    const { created_at: _at, grantor: _grantor, ...kept } = stored(name);
    assert.deepEqual(kept, { ...record, script: 'json get $rows 1', author: 'anonymous' });
  });

  test("neither unsaved work nor someone else's change is lost without a question", async (t) => {
    const tool = newTool('return args.a', { language: 'js', schema: { properties: { a: { default: 'fallback' } } } });
    const name = await server.add(tool.script, tool);
    const page = await visit(t, server, { tab: 'editor' });
    await open(page, name);
    assert.equal(await resultOf(page, 'Run'), 'fallback');
    await writeScript(page, 'return "mine"');
    await server.call('sbin__tcl_tool_add', { ...tool, script: 'return "theirs"', replace: true });
    await page.getByText('Someone has replaced').waitFor();
    const questions = [];
    page.on('dialog', (dialog) => (questions.push(dialog.message()) > 2 ? dialog.accept() : dialog.dismiss()));
    for (const label of ['New', 'Replace']) await button(page, label).click();
    await eventually(() => questions.length === 2);
    assert.match(questions.join(), /Discard them.*Replace it all the same/);
    assert.equal((await server.call(name)).text, 'theirs');
    await button(page, 'Replace').click();
    await page.getByText('replaced successfully').waitFor();
    assert.equal((await server.call(name)).text, 'mine');
    assert.deepEqual(stored(name).schema, { type: 'object', ...tool.schema });
  });

  test('no key in a field saves, and Ctrl+Enter runs the script from any of them', async (t) => {
    const name = await server.add('return live', { parameters: [{ name: 'n' }] });
    const page = await visit(t, server, { tab: 'editor' });
    const saves = [];
    page.on('request', (sent) => sent.postData()?.includes('sbin__tcl_tool_add') && saves.push(sent));
    await open(page, name);
    const fields = await page.getByRole('form', { name: 'Save as a tool' }).getByRole('textbox').all();
    assert.equal(fields.length, 7);
    for (const [index, each] of fields.entries()) {
      await writeScript(page, `return draft${index}`);
      await each.press('Enter');
      await each.press('Control+Enter');
      await page.locator('.result > pre').getByText(`draft${index}`).waitFor();
    }
    assert.deepEqual([saves, (await server.call(name)).text], [[], 'live']);
  });

  test('Run says that it does not apply a schema', async (t) => {
    const name = await server.add('set n', { schema: { properties: { n: { type: 'integer', minimum: 0 } } } });
    const page = await visit(t, server, { tab: 'editor' });
    await open(page, name);
    await page.getByText('Run does not check these arguments against the schema').waitFor();
  });

  test("one tool's sample arguments are not carried over to the next", async (t) => {
    const parameters = [{ name: 'n', type_name: 'integer', required: false }];
    const [one, two] = [await server.add('set n', { parameters }), await server.add('set n', { parameters })];
    const page = await visit(t, server, { tab: 'editor' });
    await open(page, one);
    await argument(page, 'n').fill('5');
    await open(page, two);
    assert.equal(await argument(page, 'n').inputValue(), '');
  });

  test('a line is marked only in the script that ran', async (t) => {
    const own = await gateway(t, { a: node(join(import.meta.dirname, 'showy.mjs')) });
    const failing = await own.add('error inner');
    const page = await visit(t, own, { tab: 'editor' });
    await writeScript(page, 'await tools.mcp__a__slow({});\nnull.x;');
    await button(page, 'Run').click();
    await writeScript(page, '// a\n// b\nnull.x;');
    await eventually(async () => !(await own.call('mcp__a__release')).isError);
    await page.getByText(/^Failed in/).waitFor();
    await page.getByText('edited since this run began').waitFor();
    assert.equal(await page.locator('.cm-errorLine').count(), 0);
    for (const tab of ['Tools', 'Editor']) await goTo(page, tab);
    await scriptIn(page);
    assert.equal(await page.locator('.cm-errorLine').count(), 0);

    await writeScript(page, `// a\nthrow await tools.${failing}({}).catch(({ message }) => new Error(message));`);
    assert.match(await resultOf(page, 'Run'), /at line 2.*at line 1/);
    assert.match(await page.locator('.cm-errorLine').textContent(), /^throw/);
  });

  test('an edit keeps the line endings, and takes away the word that the script is saved', async (t) => {
    const name = await server.add('set a 1\r\nset b 2\nset c 3\r\n');
    const page = await visit(t, server, { tab: 'editor' });
    await open(page, name);
    await page.locator('.cm-line').nth(2).click();
    for (const key of ['End', '4', 'Enter', '#']) await page.keyboard.press(key);
    await button(page, 'Replace').click();
    await page.getByText('replaced successfully').waitFor();
    assert.equal(stored(name).script, 'set a 1\r\nset b 2\nset c 34\r\n#\r\n');
    await writeScript(page, 'set a 2');
    await gone(page.getByText('replaced successfully'));
  });
});
