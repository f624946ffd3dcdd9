// The packages that Tcl has under tcllib's names.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { needsProgram } from '../support/needs.ts';
import { ok, sharedServer } from '../support/tcl.ts';

const REQUIRE = 'foreach name {base64 csv json md5 sha1 sha256 yaml} {package require $name}';
const SHA256_OF_ABC = 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad';
const HMAC_OF_ABC = '9c196e32dc0175f86f4b1cb89289d6619de6bee699e4c378e68309ed97a1a6ab';

/** Each value is what tcllib 1.21 gives. */
const AS_IN_TCLLIB = [
  ['csv::split {a,"b ""c""",,d}', 'a {b "c"} {} d'],
  ['csv::split -alternate {a;"";"b;c"} {;}', 'a {} {b;c}'],
  ["csv::split {a|'b|c'} | '", 'a b|c'],
  ['csv::split {}', ''],
  ['csv::join {a {b c} {} "x\\ny" =1 a,b a\\"b}', 'a,b c,,"x\ny",=1,"a,b","a""b"'],
  ['csv::joinlist {{a b} {c d}} {;} \\" always', '"a";"b"\n"c";"d"\n'],
  ['list [csv::iscomplete {a,"b}] [csv::iscomplete {a,"b"}]', '0 1'],
  [
    'yaml::yaml2dict "a: true\\nb: no\\nc: ~\\nd: 007\\ne: 1.50\\nf: 2001-01-02\\ng: \'true\'\\nh: 1,000\\nn: 12345678901234567890"',
    'a 1 b 0 c {} d 007 e 1.50 f 978393600 g true h 1000 n 12345678901234567890',
  ],
  [
    'yaml::yaml2dict -stream "- &x {k: a b}\\n- <<: *x\\n  z: 2001-12-15T02:59:43.1Z"',
    '{k {a b}} {k {a b} z 1008385183}',
  ],
  ['yaml::yaml2dict -types {} "a: yes\\nb: ~"', 'a yes b ~'],
  ['yaml::setOption -m:true {true {yes}}; yaml::yaml2dict "a: yes\\nb: on"', 'a true b on'],
  ['yaml::dict2yaml {a 1 b {x y} c true e "l1\\nl2"}', '---\na: 1\nb: x y\nc: true\ne: |-\n  l1\n  l2\n'],
  ['yaml::list2yaml {a {b c}}', '---\n- a\n- b c\n'],
  ['sha2::sha256 abc', SHA256_OF_ABC],
  ['binary encode hex [sha2::sha256 -bin -- abc]', SHA256_OF_ABC],
  ['sha2::sha256 -hex', '2e3dad75ffef55c2e81c627ca0128299c162b6e2bf53c3d70095242d6d60bc29'],
  ['sha2::sha256 \\xe9', 'de2e331d891ae267a7009cb45b4e8830f170e0c937288ea2731a1941c7a53b0d'],
  ['sha2::sha224 abc', '23097d223405d8228642a477bda255b32aadbce4bda0b3f7e36c9da7'],
  ['sha2::hmac key abc', HMAC_OF_ABC],
  ['sha2::hmac -hex -key key abc', HMAC_OF_ABC],
  [
    'set t [sha2::HMACInit key]; sha2::HMACUpdate $t a; sha2::HMACUpdate $t bc; sha2::Hex [sha2::HMACFinal $t]',
    HMAC_OF_ABC,
  ],
  ['set t [sha2::SHA256Init]; sha2::SHA256Update $t abc; sha2::Hex [sha2::SHA256Final $t]', SHA256_OF_ABC],
  ['sha1::sha1 abc', 'a9993e364706816aba3e25717850c26c9cd0d89d'],
  ['sha1::hmac key abc', '4fd0b215276ef12f2b3e4c8ecac2811498b656fc'],
  ['binary encode hex [md5::md5 abc]', '900150983cd24fb0d6963f7d28e17f72'],
  ['md5::hmac -hex -key key abc', 'D2FE98063F876B03193AFB49B4979591'],
  ['base64::encode [string repeat a 60]', `${'YWFh'.repeat(19)}\nYWFh`],
  ['base64::encode -maxlen 4 -wrapchar | aaaaaa', 'YWFh|YWFh'],
  ['base64::decode "YW Jj\\n!ZA"', 'abcd'],
  ['json::json2dict {{"a": [1, "b c"]}}', 'a {1 {b c}}'],
];

for (const runtime of ['wasm', 'tcl']) {
  describe(`--runtime ${runtime}`, runtime === 'tcl' ? needsProgram('tclsh') : {}, () => {
    const server = sharedServer({ args: [`--runtime=${runtime}`, '--tcl-memory-mb=32'] });
    const run = (script, more) => server.run(`${REQUIRE}\n${script}`, more);

    test('the commands give what they give in tcllib', async () => {
      for (const [script, value] of AS_IN_TCLLIB) assert.deepEqual(await run(script), ok(value), script);
    });

    test('where tcllib would spoil data, the value is right or there is an error', async () => {
      assert.deepEqual(await run('csv::split "\\ufeffa,\\"\\",b\\r"'), ok('a {} b'));
      for (const [script, message] of [
        ['csv::split {a,"b,c}', /not closed/],
        ['csv::split "a,b\\nc,d"', /several rows.*csv::parse/],
        ['sha2::sha256 €', /encoding convertto utf-8/],
        ['base64::encode €', /encoding convertto utf-8/],
        ['sha1::hmac abc', /should be "sha1::hmac/],
        ['md5::md5 -hexx abc', /should be "md5::md5/],
        ['yaml::yaml2dict "a: 1\\n---\\na: 2"', /2 documents.*yaml2json -all/],
      ]) {
        assert.match((await run(script)).text, message);
      }
    });

    test('whole files are read and written', async () => {
      const parse = 'csv::parse "\\ufeffsep=;\\r\\n2;1\\r\\n;\\r\\n=a b;-1,5\\r\\n"';
      assert.deepEqual(await run(parse), ok('{2 {=a b} 1 -1,5}'));
      assert.deepEqual(await run(`csv::stringify [${parse}]`), ok(`2,1\n'=a b,"-1,5"\n`));
      assert.deepEqual(await run('csv::stringify -header no -delimiter | [csv::parse -header no a,b]'), ok('a|b\n'));
      assert.deepEqual(await run('yaml::json2yaml [yaml::yaml2json {a: [1, "no"]}]'), ok('a:\n  - 1\n  - "no"\n'));
      assert.deepEqual(await run('llength [csv::parse "a,b\\n[string repeat 1,2\\n 20000]"]'), ok('20000'));
    });

    test("an alias bomb and a huge input end at the script's limits", async () => {
      const bomb =
        'set y "a0: &a0 x"; for {set n 1} {$n < 40} {incr n} {append y "\\na$n: &a$n \\[*a[expr {$n-1}], *a[expr {$n-1}]]"}';
      assert.match((await run(`${bomb}; catch {yaml::yaml2dict $y}`)).text, /memory limit of 32 MB/);
      const endless = 'while 1 {yaml::yaml2dict [string repeat "- a\\n" 50000]}';
      assert.match((await run(endless, { timeout_ms: 300 })).text, /time limit/);
    });
  });
}
