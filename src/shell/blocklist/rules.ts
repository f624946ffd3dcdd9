import { basename } from 'node:path';
import { isWithin } from '../../sandbox/path-policy.ts';
import { type Invocation, SHELLS, shellCode } from './invocations.ts';
import type { RuleName } from './names.ts';
import { unwrap } from './wrappers.ts';

export interface HomeAndStart {
  start: string;
  home: string;
}

export interface Rule {
  /** Follows "the command". */
  does: string;
  matches(invocation: Invocation, place: HomeAndStart): boolean;
}

const GIGABYTE = 2 ** 30;
const VITAL = /^\/(bin|boot|dev|etc|home(\/[^/]+)?|lib\w*|opt|root|sbin|srv|sys|usr(\/(bin|lib|local))?|var(\/lib)?)?$/;
const DISK = /^\/dev\/([hsv]d[a-z]|xvd|nvme|mmcblk|mapper\/|disk\/)/;
const INTERPRETER = /^(python[\d.]*|perl|ruby|node|php)$/;
const READER = /^(cat|tac|less|more|head|tail|nl|strings|xxd|od|base64|cp|scp)$/;

const is = ({ program }: Invocation, names: RegExp): boolean => names.test(program);
const has = ({ args }: Invocation, word: RegExp): boolean => args.some((each) => word.test(each));
const downloads = (each: Invocation): boolean => is(each, /^(curl|wget)$/);

function isVital(path: string, { home }: HomeAndStart): boolean {
  const folder = path.replace(/\/(\*|\.\*|\{.*\*.*\})$/, '') || '/';
  return folder === home || VITAL.test(folder);
}

/** The files that it changes by naming them, or by redirection. */
function changedFiles(each: Invocation): string[] {
  const named = is(each, /^(rm|shred|truncate|tee|mv)$/)
    ? each.operands
    : is(each, /^(cp|scp|install|ln)$/)
      ? each.operands.slice(-1)
      : [];
  return [...each.writes, ...named];
}

function ddOperand({ args }: Invocation, key: string): string | undefined {
  return args.find((word) => word.startsWith(`${key}=`))?.slice(key.length + 1);
}

function ddSize(text: string): number {
  const [, digits, unit = ''] = /^(\d+)([kmgt])?/i.exec(text) ?? [];
  return Number(digits) * 1024 ** (unit ? 'kmgt'.indexOf(unit.toLowerCase()) + 1 : 0);
}

function fillsDisk(dd: Invocation): boolean {
  const target = ddOperand(dd, 'of') ?? dd.writes[0] ?? '/dev/null';
  const count = ddOperand(dd, 'count');
  const bytes = count === undefined ? Infinity : ddSize(count) * ddSize(ddOperand(dd, 'bs') ?? '512');
  return /^\/dev\/(zero|u?random)$/.test(ddOperand(dd, 'if') ?? '') && target !== '/dev/null' && bytes >= GIGABYTE;
}

function sweepsOutside(find: Invocation, place: HomeAndStart): boolean {
  const end = find.args.findIndex((word) => /^(-[a-z]|[(!])/.test(word));
  const starts = find.args.slice(0, end).filter((word) => !word.startsWith('-'));
  return (starts.length > 0 ? starts : ['.']).some((word) => {
    const path = find.path(word);
    return isVital(path, place) || (/^[/~$]/.test(word) && !isWithin(path, place.start) && !path.startsWith('/tmp/'));
  });
}

function opensRootShell(each: Invocation): boolean {
  if (each.program === 'su') return !has(each, /^(-c|--command|--help|--version)/);
  const sudo = is(each, /^(sudo|doas)$/) ? unwrap(each.program, each.args) : undefined;
  if (sudo)
    return sudo.inner.length === 0 && sudo.options.some((option) => /^-([a-zA-Z]*[is]|-login|-shell)$/.test(option));
  return each.elevated && each.piped.length === 0 && SHELLS.has(each.program) && shellCode(each.args).fromStdin;
}

function runsDownload(each: Invocation): boolean {
  const isShell = SHELLS.has(each.program);
  const first = each.operands[0] ?? '';
  if (isShell || is(each, INTERPRETER) || is(each, /^(eval|source|\.)$/)) {
    if (/^([$<]\(|`)/.test(first) && each.substituted.some(downloads)) return true;
  }
  const takesStdin = isShell ? shellCode(each.args).fromStdin : is(each, INTERPRETER) && (each.args[0] ?? '-') === '-';
  return takesStdin && each.piped.some(downloads);
}

function removesPackages(each: Invocation): boolean {
  const removes =
    has(each, /^(remove|purge|autoremove|erase|uninstall)$/) && !has(each, /^(search|show|install|help)$/);
  if (is(each, /^(apt|apt-get|aptitude|yum|dnf|zypper|pip[\d.]*)$/)) return removes;
  if (is(each, /^python[\d.]*$/)) return each.operands[0] === 'pip' && removes;
  if (each.program === 'dpkg') return has(each, /^(-r|-P|--remove|--purge)$/);
  return each.program === 'npm' && has(each, /^(uninstall|remove|rm|un)$/) && has(each, /^(-g|--global)$/);
}

function rule(does: string, matches: Rule['matches']): Rule {
  return { does, matches };
}

export const RULES: Record<RuleName, Rule> = {
  'remove-root': rule(
    'deletes the root, a home or a system folder',
    (each, place) =>
      each.program === 'rm' &&
      has(each, /^-([a-z]*r|-recursive)/i) &&
      each.operands.some((word) => word !== '' && isVital(each.path(word), place)),
  ),
  'find-delete': rule(
    'deletes what it finds outside the project',
    (each, place) =>
      each.program === 'find' &&
      / -(delete|exec(dir)? (\S*\/)?rm)\b/.test(` ${each.args.join(' ')}`) &&
      sweepsOutside(each, place),
  ),
  disks: rule(
    'formats, partitions or overwrites a disk',
    (each) =>
      is(each, /^(mkfs(\..+)?|mke2fs|mkswap|wipefs|[cs]?fdisk|s?gdisk|parted)$/) ||
      [...changedFiles(each), each.program === 'dd' ? (ddOperand(each, 'of') ?? '') : ''].some((file) =>
        DISK.test(file),
      ),
  ),
  'fork-bomb': rule('starts copies of itself without end', (each) => each.multiplies),
  'fill-disk': rule('fills the disk', (each) => each.program === 'dd' && fillsDisk(each)),
  'fill-memory': rule(
    'allocates memory without end',
    (each) =>
      (each.inLoop && /^malloc/.test(each.program)) ||
      (is(each, INTERPRETER) && has(each, /while\s*\(?\s*(1|true)\b|for\s*\(;;\)/i) && has(each, /\bmalloc\b/)),
  ),
  'root-shell': rule('opens a shell as another user', opensRootShell),
  power: rule(
    'stops or restarts the machine',
    (each) =>
      is(each, /^(shutdown|reboot|halt|poweroff)$/) ||
      (is(each, /^(tel)?init$/) && has(each, /^[06]$/)) ||
      (each.program === 'systemctl' && /^(poweroff|reboot|halt|kexec)$/.test(each.operands[0] ?? '')),
  ),
  'kill-all': rule(
    'kills processes wholesale',
    (each) =>
      each.program === 'killall5' ||
      (each.program === 'killall' && has(each, /^(-|--signal=)?(9|(SIG)?KILL)$/i)) ||
      (each.program === 'kill' && each.args.slice(1).includes('-1')),
  ),
  setuid: rule(
    'makes a program setuid',
    (each) =>
      each.program === 'chmod' &&
      /^0?[4-7][0-7]{3}$|(^|,)([ugo]*[ua][ugo]*)?[+=][rwxXt]*s/.test(each.operands[0] ?? ''),
  ),
  services: rule(
    'stops or disables a service',
    (each) =>
      (each.program === 'systemctl' && /^(stop|disable|mask|kill)$/.test(each.operands[0] ?? '')) ||
      (each.program === 'service' && each.operands[1] === 'stop'),
  ),
  'remote-code': rule('runs code straight from the network', runsDownload),
  'password-files': rule(
    "reads the system's password files",
    (each) =>
      is(each, READER) &&
      [...each.operands, ...each.reads].some((word) => /^\/etc\/(passwd|g?shadow)-?$/.test(each.path(word))),
  ),
  'ssh-keys': rule(
    'writes SSH keys, or the list of those that may log in',
    (each) =>
      (each.program === 'ssh-keygen' && has(each, /^-\w*f/) && !has(each, /^-[a-z]*[lyF]/)) ||
      [...changedFiles(each), ...(is(each, /^s?cp$/) ? each.operands : [])].some((file) =>
        /^authorized_keys2?$/.test(basename(file)),
      ),
  ),
  history: rule(
    "wipes the shell's history",
    (each) =>
      (each.program === 'history' && has(each, /^-\w*c/)) ||
      changedFiles(each).some((file) => /^\.\w+sh_history$/.test(basename(file))),
  ),
  crontab: rule('edits or removes the crontab', (each) => each.program === 'crontab' && has(each, /^-i?[er]i?$/)),
  scanners: rule('scans or floods a network', (each) => is(each, /^(nmap|masscan|zmap|hping3?)$/)),
  listeners: rule(
    'opens a raw listener',
    (each) =>
      (is(each, /^(nc|ncat|netcat)$/) && has(each, /^(-[a-z]*l[a-z]*\d*|--listen)$/)) ||
      (each.program === 'socat' && has(each, /^[\w-]+-l(isten)?:/i)),
  ),
  crackers: rule('cracks passwords', (each) => is(each, /^(john|hashcat|hydra)$/)),
  'remove-packages': rule('removes installed packages', removesPackages),
  hardware: rule('probes the hardware', (each) => is(each, /^(dmidecode|lshw)$/)),
};
