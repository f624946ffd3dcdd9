import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Tests, stub libraries, tclsh's main, and the socket and pipe code that platform/absent.c stands in for. */
const LEFT_OUT = /^tcl(Test.*|ThreadTest|Main|.*StubLib|StubInit|IOSock|Pipe)\.c$/;
const REGEXP_UNITS: string[] = ['regcomp', 'regerror', 'regexec', 'regfree'];
const ZLIB_UNITS: string[] = ['adler32', 'crc32', 'deflate', 'inffast', 'inflate', 'inftrees', 'trees', 'zutil'];

export const SOURCE_FOLDERS: string[] = ['generic', 'unix', 'libtommath', 'compat', 'compat/zlib'];

export const COMPILER_FLAGS: string[] = [
  '-O2',
  '-fno-strict-aliasing',
  '-fwrapv',
  '-Wno-deprecated-non-prototype',
  '-include',
  'platform/include/config.h',
  ...['platform/include', 'generic', 'unix', 'libtommath', 'compat/zlib'].map((folder) => `-I${folder}`),
];

/** The C files of Tcl's source that go into the module. */
export function tclUnits(source: string): string[] {
  const core = readdirSync(join(source, 'generic')).filter((name) => /^tcl.*\.c$/.test(name) && !LEFT_OUT.test(name));
  const makefile = readFileSync(join(source, 'unix/Makefile.in'), 'utf8');
  const bignums = /^TOMMATH_OBJS[\s\S]*?\n\n/m.exec(makefile)?.[0].match(/bn_\w+/g) ?? [];
  return [
    ...core.sort().map((name) => `generic/${name}`),
    ...REGEXP_UNITS.map((name) => `generic/${name}.c`),
    ...ZLIB_UNITS.map((name) => `compat/zlib/${name}.c`),
    ...bignums.map((name) => `libtommath/${name}.c`),
  ];
}
