// Programs that run another program, and how to find that one among their arguments.

/** Each wrapper's options that take a value. */
const WRAPPERS: ReadonlyMap<string, RegExp> = new Map([
  ['sudo', /^-(\w*[ugphCDRTU]|-(user|group|prompt|host|chdir))$/],
  ['doas', /^-[uC]$/],
  ['pkexec', /^--user$/],
  ['env', /^-([uC]|-unset|-chdir)$/],
  ['command', /^$/],
  ['builtin', /^$/],
  ['exec', /^-a$/],
  ['nohup', /^$/],
  ['setsid', /^$/],
  ['busybox', /^$/],
  ['time', /^-[fo]$/],
  ['nice', /^-(n|-adjustment)$/],
  ['ionice', /^-[cn]$/],
  ['stdbuf', /^-[ioe]$/],
  ['timeout', /^-([sk]|-signal|-kill-after)$/],
  ['xargs', /^-[aEdILnPs]$/],
  ['watch', /^-(n|-interval)$/],
]);

/** The wrapper's own options, and the words of the command that it runs. Nothing, for any other program. */
export function unwrap(program: string, args: string[]): { options: string[]; inner: string[] } | undefined {
  const takesValue = WRAPPERS.get(program);
  if (takesValue === undefined) return undefined;
  let at = 0;
  for (; /^(-|\w+=)/.test(args[at] ?? ''); at++) if (takesValue.test(args[at] as string)) at++;
  const options = args.slice(0, at);
  const onlyAsks = program === 'command' && options.some((option) => /^-\w*v/i.test(option));
  return { options, inner: onlyAsks ? [] : args.slice(program === 'timeout' ? at + 1 : at) };
}
