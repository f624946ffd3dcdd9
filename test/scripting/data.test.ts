// CSV, YAML and hashes, as both languages get them from the host.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { parse as parseWithLibrary } from 'yaml';
import { useData } from '../../src/scripting/data/use-data.ts';
import { seeded } from '../support/random.ts';

class PastLimit {}
const guard = {
  check() {},
  reserveHost() {},
  reserveHeap(bytes) {
    if (bytes > 2 ** 24) throw new PastLimit();
  },
};
const use = (service, ...words) => useData(guard, service, words);
const parseCsv = (text, options) => JSON.parse(use('parseCsv', text, JSON.stringify(options) ?? ''));
const formatCsv = (rows, options) => use('formatCsv', JSON.stringify(rows), JSON.stringify(options) ?? '');

describe('CSV', () => {
  const ROWS = [
    { name: 'Zoë, Jr.', zip: '03135', note: 'say "hi"' },
    { name: 'Bo', zip: '', note: 'two\nlines' },
  ];
  const CLEAN = 'name,zip,note\n"Zoë, Jr.",03135,"say ""hi"""\nBo,,"two\nlines"\n';
  const SEMICOLONS = 'name;zip;note\nZoë, Jr.;03135;"say ""hi"""\nBo;;"two\nlines"\n';
  const endingIn = (text, end) => text.replace(/(?<!two)\n/g, end);

  test('a file reads the same however a spreadsheet saved it', () => {
    const saved = {
      clean: CLEAN,
      mark: `\ufeff${CLEAN}`,
      semicolons: SEMICOLONS,
      tabs: SEMICOLONS.replaceAll(';', '\t'),
      bars: SEMICOLONS.replaceAll(';', '|'),
      named: `\ufeffsep=;\r\n${SEMICOLONS}`,
      namedOther: `sep=^\n${SEMICOLONS.replaceAll(';', '^')}`,
      crlf: endingIn(CLEAN, '\r\n'),
      cr: endingIn(CLEAN, '\r'),
      mixed: CLEAN.replace('\n', '\r\n'),
      doubled: endingIn(CLEAN, '\r\r\n'),
      blankLines: `\n${endingIn(CLEAN, '\n\n  \n')}`,
      emptyRows: `;;\r\n${endingIn(SEMICOLONS, '\r\n;;\r\n')}`,
      emptyColumns: endingIn(CLEAN, ',,\n'),
      spacedHeader: CLEAN.replace('name,zip,note', 'name, zip, note '),
      spaced: SEMICOLONS.replaceAll(';', '; '),
      unfinished: CLEAN.trimEnd(),
    };
    for (const [how, text] of Object.entries(saved)) assert.deepEqual(parseCsv(text), ROWS, how);
  });

  test('odd tables that have one meaning are read', () => {
    assert.deepEqual(parseCsv(''), []);
    assert.deepEqual(parseCsv('a,b\n'), []);
    assert.deepEqual(parseCsv('id\n1\n2'), [{ id: '1' }, { id: '2' }]);
    assert.deepEqual(parseCsv(',a\n0,x'), [{ '': '0', a: 'x' }]);
    assert.deepEqual(parseCsv('item;price\ntea;1,5'), [{ item: 'tea', price: '1,5' }]);
    assert.deepEqual(parseCsv('size,kind\n5" disk,old'), [{ size: '5" disk', kind: 'old' }]);
    assert.deepEqual(parseCsv('Report\na;b\n1;2', { header: false }), [['Report'], ['a', 'b'], ['1', '2']]);
    assert.equal(use('parseCsv', '__proto__,2,1\na,b,c'), '[{"__proto__":"a","2":"b","1":"c"}]');
  });

  test('an ambiguous or ragged file is refused with its cause', () => {
    for (const [text, message, options] of [
      ['item;price, EUR\ntea;1,5', /delimiter could be "," or ";"/],
      ['a,b\n1,2\n\n3,4,5', /^Line 4 .* "5" in column 3, which has no name/],
      ['sep=;\r\na;b;c\r\n1;2', /^Line 3 .* only 2 of the 3 columns/],
      ['Report\na;b\n1;2', /first line has no ";".*title/],
      ['Report,\n,\na,b\n1,2', /^Line 3 .* "b" in column 2.*"Report,".*title/],
      ['a,b,a\n1,2,3', /^Line 1 .* two columns "a"/],
      ['a,b\n1,"2\n3,4', /^Line 2 .* not closed/],
      ['a\0,\0b\0', /UTF-16/],
      ['a', /option "delimeter" is none of.*Did you mean/, { delimeter: ';' }],
      ['a', /delimiter must be one character/, { delimiter: '' }],
    ]) {
      assert.throws(() => parseCsv(text, options), { message }, text);
    }
    assert.deepEqual(parseCsv('item;price, EUR\ntea;1,5', { delimiter: ';' }), [{ item: 'tea', 'price, EUR': '1,5' }]);
  });

  test('what is written has every key and every digit', () => {
    assert.equal(formatCsv(ROWS), CLEAN);
    assert.equal(formatCsv([{ a: 1 }, { b: [2], a: null }]), 'a,b\n1,\n,[2]\n');
    assert.equal(formatCsv([{ a: 1, b: true }], { columns: ['b'], header: false }), 'true\n');
    assert.equal(formatCsv([['a', 'b'], [1]], { delimiter: '\t' }), 'a\tb\n1\n');
    assert.equal(use('formatCsv', '[{"id":12345678901234567890}]'), 'id\n12345678901234567890\n');
    assert.throws(() => formatCsv([{ a: 1 }, [2]]), /only objects, or only arrays/);
  });

  test('text that a spreadsheet would run stays text, and numbers stay numbers', () => {
    const written = (value, options) => parseCsv(formatCsv([{ value, last: 1 }], options))[0].value;
    for (const text of ['=1+1', '+A1', '-2+3', '@SUM(A1)', '\t=1', ' =1', '＝1'])
      assert.equal(written(text), `'${text}`);
    for (const text of [-5, '-5', '+1.5e3', '-1,5', '-.5', '-5%', '-', 'a=b'])
      assert.equal(written(text), String(text));
    assert.equal(formatCsv([{ '=a': 1 }]), "'=a\n1\n");
    assert.equal(written('=1+1', { escapeFormulas: false }), '=1+1');
  });

  test('what is written reads back the same', () => {
    const { below, pick } = seeded(1);
    const PIECES = ['a', '1', ',', ';', '\t', '|', '"', '\n', '\r', ' ', 'é', '😀'];
    const text = () => Array.from({ length: below(4) }, () => pick(PIECES)).join('');
    for (let round = 0; round < 2000; round++) {
      const keys = Array.from({ length: 1 + below(3) }, (_, index) => `${text()}k${index}`);
      const rows = Array.from({ length: 1 + below(3) }, () => Object.fromEntries(keys.map((key) => [key, text()])));
      const written = formatCsv(rows, { escapeFormulas: false, delimiter: pick([',', ';', '\t']) });
      assert.deepEqual(parseCsv(written), rows, JSON.stringify(written));
    }
  });
});

describe('YAML', () => {
  test('values keep their digits and keys their order', () => {
    assert.equal(
      use(
        'parseYaml',
        '\ufeff2: 12345678901234567890\r\n1: [0x1F, -.inf, no, ~, 2030-01-01, "5", 1.5]\r\n007:\r\n---\r\n',
      ),
      '{"2":12345678901234567890,"1":[31,-1e999,"no",null,"2030-01-01","5",1.5],"007":null}',
    );
    assert.equal(use('parseYaml', '# nothing'), 'null');
  });

  test('aliases, merges, tags and further documents are not lost', () => {
    assert.equal(
      use('parseYaml', 'a: &a {x: 1, y: 2}\nb: {y: 3, <<: [*a], z: !Ref c}'),
      '{"a":{"x":1,"y":2},"b":{"y":3,"x":1,"z":{"!Ref":"c"}}}',
    );
    assert.equal(use('parseAllYaml', 'a: 1\n---\n- 2'), '[{"a":1},[2]]');
  });

  test('a mistake is named with its place', () => {
    for (const [text, message] of [
      ['a: 1\n---\nb: 2', /2 documents.*YAML.parseAll/],
      ['a: 1\na: 2', /^Line 2, column 1 .* "a" is there twice/],
      ['a:\n\t- 1', /^Line 2.*Tabs/],
      ['a: &a [*a]', /^Line 1, column 8 .* &a/],
      ['[1]: 2', /key must be text/],
      ['a: .nan', /no such value/],
      ['['.repeat(100_000), /nested more than 200/],
    ]) {
      assert.throws(() => use('parseYaml', text), { message }, text.slice(0, 20));
    }
  });

  test('what is written means the same in YAML 1.1 and 1.2', () => {
    const value = {
      on: ['no', '007', '1_000', '2030-01-01', '1:30', '', 'a\nb\n', 1.5, null],
      '<<': {},
      id: 2n ** 70n,
    };
    const written = use('formatYaml', JSON.stringify({ ...value, id: 0 }).replace(':0}', `:${value.id}}`));
    for (const version of ['1.1', '1.2']) {
      assert.deepEqual(parseWithLibrary(written, { version, intAsBigInt: true }), value, written);
    }
  });
});

test('small input that grows is stopped by the memory limit', () => {
  const bomb = Array.from({ length: 30 }, (_, level) => `a${level + 1}: &a${level + 1} [*a${level}, *a${level}]`);
  assert.throws(() => use('parseYaml', ['a0: &a0 x', ...bomb].join('\n')), PastLimit);
  assert.throws(() => use('parseCsv', `${'k'.repeat(100_000)}\n${'1\n'.repeat(1000)}`), PastLimit);
  assert.throws(() => formatCsv(Array.from({ length: 5000 }, (_, index) => ({ [`k${index}`]: 1 }))), PastLimit);
});

test('hashes and HMACs are those of the standards', () => {
  const hex = (service, algorithm, ...texts) =>
    Buffer.from(use(service, algorithm, ...texts.map(btoa)), 'base64').toString('hex');
  assert.equal(hex('digest', 'SHA-1', 'abc'), 'a9993e364706816aba3e25717850c26c9cd0d89d');
  assert.equal(hex('hmac', 'md5', 'what do ya want for nothing?', 'Jefe'), '750c783e6ab0b503eaa86e310a5db738');
  assert.throws(() => hex('digest', 'SHA-3', ''), /is no hash algorithm/);
});
