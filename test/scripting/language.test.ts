import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { needsProgram } from '../support/needs.ts';
import { sharedServer } from '../support/tcl.ts';

const server = sharedServer();

/** Runs every case, and gives each one's code and result on a line. */
function harness(cases) {
  return `set out {}
    foreach case {${cases.map((each) => Buffer.from(each).toString('hex')).join(' ')}} {
      lappend out [string map {\\n \\\\n} [list [catch [encoding convertfrom utf-8 [binary decode hex $case]] result] $result]]
    }
    puts -nonewline [join $out \\n]`;
}

async function assertSameAsTclsh(cases) {
  const input = harness(cases);
  const env = { PATH: process.env.PATH, LANG: 'C.UTF-8', TZ: 'UTC' };
  const labelled = (text) => text.split('\n').map((line, index) => `${cases[index]} => ${line}`);
  const expected = labelled(execFileSync('tclsh', { input: `${input}\n`, env, encoding: 'utf8' }));
  assert.equal(expected.length, cases.length);
  assert.deepEqual(labelled((await server.run(input)).text), expected);
}

test('the language gives the answers of tclsh', needsProgram('tclsh'), () =>
  assertSameAsTclsh([
    'expr {2**200 + 1}',
    'expr {isqrt(10**60) % 97}',
    'list [expr {1/3.0}] [expr {1e308*10}] [expr {0.1+0.2}] [expr {-7/2}] [expr {round(2.5)}]',
    'expr {1/0}',
    'expr {srand(42)}; expr {rand()}',
    'regexp -all -inline {(?i)(\\w+)@(?=x)(\\w+?)\\M} "Kim@xy lee@xz"',
    'regsub -all {(a+)\\1} aaaaaa {<&>}',
    'lsort -dictionary {a10 A2 b1 a1}',
    'dict set d a b c; dict with d a {set b}',
    'oo::class create A {method hi {} {return a}}; oo::class create B {superclass A; method hi {} {return b[next]}}; [B new] hi',
    'coroutine c apply {{} {foreach n {1 2 3} {yield $n}}}; list [c] [c]',
    'after idle {after 5 {set done late}; set first idle}; vwait done; list $first $done',
    'proc down n {if {$n == 0} {return end}; tailcall down [incr n -1]}; down 50000',
    'proc endless {} endless; endless',
    'try {throw {A B} no} trap A {message options} {dict get $options -errorcode}',
    'interp eval [interp create -safe] {info commands open}',
    'binary encode base64 [zlib inflate [zlib deflate hello]]',
    'zlib crc32 hello',
    'binary encode hex [encoding convertto shiftjis \\u65e5\\u672c]',
    'encoding convertfrom cp1252 \\x80',
    'list [string toupper straße] [string length a\\0b] [scan é %c]',
    'package require msgcat; msgcat::mcset en a b',
    'clock format 1700000000 -timezone :America/New_York',
    'clock format 4102444800 -timezone :Asia/Kolkata -locale de -format {%A %B %Y %H:%M %z}',
    'clock add [clock scan {2024-03-30 12:00} -format {%Y-%m-%d %H:%M} -timezone :Europe/Berlin] 1 day -timezone :Europe/Berlin',
    'clock scan {next monday} -base 1700000000',
    'clock format -5000000000',
    '[string cat cl ock] format 0 -gmt 1',
  ]),
);

test('integers behave as on a 64-bit tclsh at every boundary', needsProgram('tclsh'), () => {
  const edges = [15n, 31n, 32n, 63n, 64n].flatMap((bits) => [-1n, 0n, 1n].map((step) => 2n ** bits + step));
  const forms = [
    ...['int(N)', 'wide(N)', 'abs(N)', 'N*N', 'N<<1', 'N>>3', '~N', 'N%7', 'double(N)'].map((each) => `expr {${each}}`),
    ...['d', 'x', 'u', 'o', 'b', 'hd', 'ld', 'lld', 'llx'].map((each) => `format %${each} N`),
    ...['i', 'w', 's', 'c'].map((each) => `binary encode hex [binary format ${each} N]`),
    'scan N %d',
    'string is integer N',
    'string is wideinteger N',
    'set n N; incr n',
    'lsort -integer {N 0}',
  ];
  const numbers = [0n, ...edges, ...edges.map((edge) => -edge)];
  return assertSameAsTclsh(numbers.flatMap((number) => forms.map((form) => form.replaceAll('N', String(number)))));
});

test('an emoji is one character, and any text comes back whole', async () => {
  for (const [script, expected] of [
    ['string length 😀', '1'],
    ['string reverse a😀b', 'b😀a'],
    ['string index a😀b 1', '😀'],
    ['llength [split 😀😀 {}]', '2'],
    ['regexp {^.$} 😀', '1'],
    ['list [scan 😀 %c] [format %c 0x1F600] \\U1F600', '128512 😀 😀'],
    ['binary encode hex [encoding convertto utf-8 😀]', 'f09f9880'],
    ['puts -nonewline a\\0; return \0b', 'a\0\n\0b'],
    ['puts -nonewline [string repeat a😀 5000]', 'a😀'.repeat(5000)],
  ]) {
    assert.deepEqual(await server.run(script), { text: expected, isError: false }, script);
  }
});
