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

/** Splits a wrapper's arguments into its own options and the command it runs. Returns `undefined` for a non-wrapper. */
export function unwrap(program: string, args: string[]): { options: string[]; inner: string[] } | undefined {
  const takesValue = WRAPPERS.get(program);
  if (takesValue === undefined) return undefined;
  let at = 0;
  while (/^(-|\w+=)/.test(args[at] ?? '')) {
    at += takesValue.test(args[at] as string) ? 2 : 1;
  }
  const options = args.slice(0, at);
  const onlyLooksUp = program === 'command' && options.some((option) => /^-\w*v/i.test(option));
  if (onlyLooksUp) return { options, inner: [] };
  // timeout takes a duration before the command.
  const commandStart = program === 'timeout' ? at + 1 : at;
  return { options, inner: args.slice(commandStart) };
}
