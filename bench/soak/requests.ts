export type Request = [name: string, args: object];

export const tcl = (script: string, more: object = {}): Request => ['bin__tcl_execute', { script, ...more }];
export const js = (script: string, more: object = {}): Request => ['bin__js_execute', { script, ...more }];

/** JavaScript that parks its script. */
export const jsSleep = (ms: number): string => `await new Promise((go) => setTimeout(go, ${ms}))`;

/** A script that can give `n` only if its memory comes through a wait and a call. Odd numbers get JavaScript. */
export function parked(n: number, ms: number): Request {
  return n % 2 === 0
    ? tcl(`set held [lrepeat 500 ${n}]; after ${ms}; mcp::call echo [list text [lindex $held end]]`)
    : js(`const held = Array(500).fill("${n}"); ${jsSleep(ms)}; return await tools.echo({text: held.at(-1)})`);
}
