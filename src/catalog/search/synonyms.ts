// General words of computing that a query and a tool may use for the same thing.
import { stem } from 'porter2';

/** Each word of a line stands for the others. */
const SYNONYMS: readonly string[] = [
  'create make new add generate',
  'delete remove erase drop discard forget',
  'get fetch retrieve obtain',
  'read view show display load open',
  'list enumerate show',
  'search find lookup query locate',
  'update edit modify change alter patch',
  'write save store persist',
  'run execute invoke launch exec evaluate',
  'start begin launch',
  'stop end terminate kill cancel abort close quit',
  'move rename relocate',
  'copy duplicate clone',
  'send post publish submit',
  'download fetch',
  'navigate open visit browse goto',
  'click press tap',
  'type enter fill input',
  'choose select pick',
  'wait sleep pause delay',
  'convert transform translate',
  'compare diff difference',
  'check verify validate',
  'calculate compute',
  'merge combine join',
  'compress zip archive',
  'undo revert rollback restore',
  'login signin authenticate',
  'directory folder dir',
  'file document doc',
  'documentation docs manual guide',
  'url webpage website link',
  'web internet online browser',
  'image picture photo',
  'screenshot screengrab snapshot',
  'chart graph plot diagram',
  'audio sound',
  'shell terminal bash commandline cli',
  'database db sql',
  'repository repo',
  'issue ticket bug',
  'pullrequest pr mergerequest',
  'email mail',
  'calendar schedule agenda',
  'event meeting appointment',
  'task todo',
  'user account member person',
  'settings configuration config preferences',
  'info information details metadata',
  'status state',
  'error failure exception',
  'history log',
  'spreadsheet sheet workbook excel',
  'presentation slides powerpoint',
  'time clock date',
  'multiple several many batch bulk',
  'latest recent newest',
  'environment env',
  'javascript js',
  'kubernetes k8s',
];

/** Synonyms that go one way only: from a command or a job, to the kind of tool that does it. */
const DONE_WITH: readonly [words: string, tool: string][] = [
  ['test build compile install lint npm pip cargo pytest', 'shell terminal command'],
  ['setup', 'create configure'],
  ['read', 'get'],
  ['mkdir', 'create directory'],
  ['ls', 'list directory'],
  ['cat', 'read'],
  ['grep', 'search'],
  ['rm', 'delete remove'],
  ['mv', 'move'],
  ['cp', 'copy'],
  ['curl wget', 'fetch url'],
];

function relatedStems(): Map<string, Set<string>> {
  const related = new Map<string, Set<string>>();
  const stemsOf = (line: string): string[] => line.split(' ').map(stem);
  for (const [from, to] of [...SYNONYMS.map((line) => [line, line] as const), ...DONE_WITH]) {
    for (const word of stemsOf(from)) {
      const others = stemsOf(to).filter((other) => other !== word);
      related.set(word, new Set([...(related.get(word) ?? []), ...others]));
    }
  }
  return related;
}

const RELATED: ReadonlyMap<string, ReadonlySet<string>> = relatedStems();

/** Takes a stem, and gives stems. */
export function synonymsOf(wordStem: string): string[] {
  return [...(RELATED.get(wordStem) ?? [])];
}
