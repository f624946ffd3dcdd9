// Why a test of Tcl's own cannot pass in the sandbox. Where it can, the reason is read from what the failure says.
const PROCESS = 'It starts a process, or opens a pipe';
const USER = 'It needs environment variables or a user';

const BY_TEXT = [
  [/read-only file system/, 'It writes a file'],
  [/(processes|pipes) are not available|\[interpreter\]/, PROCESS],
  [/sockets are not available/, 'It opens a socket'],
  [/env\((HOME|PATH)\)|HOME environment|user "\w*" doesn't exist/, USER],
];

const BY_NAME = [
  [
    /^(dict-23\.(4|[6-9]|1[0-4])|foreach-9\.2|upvar-(10\.1|NS-3\.[123])|var-21\.0|compile-18\.(25|28|28\.[24]|35|39))$/,
    'It counts lines or frames from a main script, and fails in a native tclsh too when its file is sourced',
  ],
  [/^Tcl_Main-5\.(2|3|4|13)$/, PROCESS],
  [/^safe-16\.[278]$/, USER],
  [/^clock-(38|42)\.1$/, "It needs the C library's local time zone, and the sandbox's is UTC"],
  [/^(binary-76\.1|cmdAH-8\.46|winFCmd\.test)$/, "It needs /dev/null or tclsh's own executable"],
  [/^(platform\.test|safe-stock-7\.4)$/, 'It needs the platform or http 1.0 package, which are left out'],
];

const find = (table, text) => table.find(([pattern]) => pattern.test(text))?.[1];

export const reasonForFailure = (name, text) => find(BY_NAME, name) ?? find(BY_TEXT, text);

/** For a file that stops early, in set-up code outside any test. */
export const reasonForAbort = reasonForFailure;
