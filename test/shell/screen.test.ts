import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MarkedOutput } from '../../src/base/marked-output.ts';
import { Screen } from '../../src/shell/screen.ts';
import { seeded } from '../support/random.ts';

function shown(chunks, length = 10_000) {
  const screen = new Screen(length);
  for (const chunk of chunks) screen.write(Buffer.from(chunk));
  return screen.take();
}

function cutAtRandom(bytes, random) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + 1 + random.below(6)));
  return chunks;
}

test('it shows the last frame of what is redrawn, and no codes', () => {
  for (const [printed, expected] of [
    ['a\r\nb\n', 'a\nb\n'],
    ['10%\r50%\r100%\n', '100%\n'],
    ['abcdef\rXY', 'XYcdef'],
    ['|\b/\b-\bdone', 'done'],
    ['one 1\ntwo 1\n\x1b[2A\x1b[2Kone 2\n\x1b[2Ktwo 2\n', 'one 2\ntwo 2\n'],
    ['a\nb\nc\x1b[1A\x1b[G\x1b[Jnew', 'a\nnew'],
    ['\x1b]0;title\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x1b(B\x1b[?25l\x1b[1;38;5;9m!\x07', 'link!'],
  ]) {
    assert.equal(shown([printed]), expected);
  }
});

test('it keeps the head and the tail, and counts the rest', () => {
  assert.equal(
    shown(['HEAD', 'x'.repeat(1e6), 'the very end'], 16),
    'HEAD\n[… 1000000 characters dropped …]\nthe very end',
  );
});

test('where chunks end makes no difference, to the screen or to markers', () => {
  const random = seeded(9);
  const PIECES = [
    '\x1b',
    '\x1b[',
    '\x1b]',
    '2',
    ';',
    'A',
    'K',
    'm',
    'C',
    '\x07',
    '\r',
    '\n',
    '\b',
    'é',
    '😀',
    'text',
    '<',
    '<M',
    '<M>',
    '\0',
  ];
  for (let round = 0; round < 2000; round++) {
    const bytes = Buffer.from(`${random.several(25, () => random.pick(PIECES)).join('')}\n`);
    assert.equal(shown(cutAtRandom(bytes, random)), shown([bytes]), JSON.stringify(String(bytes)));
    const [whole, cut] = [[bytes], cutAtRandom(bytes, random)].map((chunks) => {
      const parts = [];
      const output = new MarkedOutput(
        '<M>',
        '\0',
        (plain) => parts.push(plain),
        (message) => parts.push(Buffer.from(`{${message}}`)),
      );
      for (const chunk of chunks) output.push(chunk);
      return String(Buffer.concat(parts));
    });
    assert.equal(cut, whole);
  }
});
