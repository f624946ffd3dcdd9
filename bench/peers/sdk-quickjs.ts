// Code mode as it is usually built: the official SDK, and a fresh quickjs-emscripten context for each call.
import { createRequire } from 'node:module';
import type * as QuickJs from 'quickjs-emscripten';
import { serveWithSdk } from './sdk-server.ts';

// It finds its WebAssembly beside its own files, so it is not bundled.
const { getQuickJS }: typeof QuickJs = createRequire(import.meta.filename)('quickjs-emscripten');

function run(runtime: QuickJs.QuickJSRuntime, script: string): string {
  const context = runtime.newContext();
  const tools = context.newObject();
  context
    .newFunction('echo', (args) => context.newString(context.dump(args).text))
    .consume((echo) => context.setProp(tools, 'echo', echo));
  tools.consume((handle) => context.setProp(context.global, 'tools', handle));
  const promise = context.unwrapResult(context.evalCode(`(async function () {${script}\n})()`));
  runtime.executePendingJobs();
  const state = context.getPromiseState(promise);
  if (state.type !== 'fulfilled') throw new Error('The script did not return.');
  const text = state.value.consume((value) => String(context.dump(value)));
  promise.dispose();
  context.dispose();
  return text;
}

void getQuickJS().then((quickJs) => {
  const runtime = quickJs.newRuntime();
  serveWithSdk((args) => run(runtime, String(args?.script)));
});
