import type { MaybePromise } from '../../base/waiting.ts';
import type { Header, HttpCall } from './engine.ts';

/** Serves the paths under one prefix, beside MCP. A site decides who may call it, and throws to refuse. */
export interface Site {
  /** The request is held, so its headers and body may still be read after a wait. */
  handle(call: HttpCall, cors: readonly Header[]): MaybePromise<void>;
}

/** A site is loaded by the first request for it. */
export interface Mount {
  /** Such as `/console/`. */
  prefix: string;
  /** For a site that takes large bodies. It calls `resumeBody` once it knows whose they are. */
  maxBodyBytes?: number;
  load(): Promise<Site>;
}
