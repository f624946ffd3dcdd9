// The examples in the README and the manual, run as a reader would run them.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { flagOf, SETTING_NAMES } from '../../src/config/options.ts';
import { needsProgram } from '../support/needs.ts';
import { cleanEnv, commandsFolder, ROOT } from '../support/processes.ts';
import { sharedServer } from '../support/tcl.ts';

const server = sharedServer({ args: ['--privileged', '--anonymous=basic,gateway,admin'] });
const manual = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
const pages = ['README.md', ...manual.map((name) => `docs/${name}`)];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, body]) => body);

/** A command starts with `$ ` and goes on in indented lines. Its output follows, and may end in `…`. */
async function runConsole(block, env) {
  for (const [, command, shown] of block.matchAll(/^\$ (.*\n(?: {4}.*\n)*)((?:[^$].*\n)*)/gm)) {
    const script = command.replaceAll('localhost:8080', `localhost:${server.port}`);
    const { stdout } = await promisify(execFile)('sh', ['-c', script], { env, cwd: env.HOME });
    const [start, rest] = shown.trimEnd().split('…');
    assert.equal(rest === undefined ? stdout.trimEnd() : stdout.slice(0, start.length), start, command);
  }
}

for (const page of pages) {
  const text = read(page);
  if (blocks(text, 'console').length > 0) {
    test(`${page}: commands print what is shown`, needsProgram('curl'), async () => {
      const env = cleanEnv({ PATH: `${commandsFolder()}:${ROOT}/node_modules/.bin:${process.env.PATH}` });
      for (const block of blocks(text, 'console')) await runConsole(block, env);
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

test('every link leads to a page', () => {
  for (const page of pages) {
    for (const [, target] of read(page).matchAll(/\]\(([\w./-]+\.md)[#)]/g)) {
      assert.ok(existsSync(join(ROOT, dirname(page), target)), `${page} links to ${target}`);
    }
  }
});

test('every setting is documented', () => {
  for (const name of SETTING_NAMES)
    assert.ok((read('docs/settings.md') + read('docs/limits.md')).includes(`\`--${flagOf(name)}\``), name);
});
