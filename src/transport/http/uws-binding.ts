import { loadModuleFile } from '../../base/product.ts';
import { MAX_HEADER_BYTES } from './engine.ts';

/** The part of uWebSockets.js that is used here, which every build that may load has. */
export interface UwsBinding {
  App(): UwsApp;
  us_socket_local_port(socket: object): number;
  us_listen_socket_close(socket: object): void;
}

interface UwsApp {
  any(pattern: string, handler: UwsHandler): UwsApp;
  post(pattern: string, handler: UwsHandler): UwsApp;
  /** Closes every socket. */
  close(): void;
  listen(host: string, port: number, options: number, done: (socket: object | false) => void): UwsApp;
}

type UwsHandler = (response: UwsResponse, request: UwsRequest) => void;

export interface UwsRequest {
  getCaseSensitiveMethod(): string;
  getUrl(): string;
  getQuery(): string | undefined;
  forEach(visit: (lowerCaseName: string, value: string) => void): void;
  getHeader(lowerCaseName: string): string;
}

export interface UwsResponse {
  onAborted(listener: () => void): void;
  onData(listener: (part: ArrayBuffer, isLast: boolean) => void): void;
  onWritable(listener: (offset: number) => boolean): void;
  pause(): void;
  resume(): void;
  cork(write: () => void): void;
  writeStatus(status: string): void;
  writeHeader(name: string, value: string): void;
  write(text: string): boolean;
  /** Sends what the socket takes, and buffers nothing. */
  tryEnd(body: string | Uint8Array, totalLength: number): [isOk: boolean, isDone: boolean];
  end(body?: string): void;
  endWithoutBody(length?: number): void;
  close(): void;
}

/** The last release that runs on glibc older than 2.38. It serves Node 20 to 24. */
export const OFFICIAL_BUILD = 'github:uNetworking/uWebSockets.js#v20.52.0';

const BUILDS: string[] = [
  'uWebSockets.js',
  // The binary itself, because this package's entry quietly falls back to an emulation and prints to stdout.
  `@trufflesuite/uws-js-unofficial/binaries/uws_${process.platform}_${process.arch}_${process.versions.modules}.node`,
];

/** The first build of uWebSockets.js that loads on this Node and this libc. */
export function loadUws(): UwsBinding | undefined {
  process.env.UWS_HTTP_MAX_HEADERS_SIZE ??= String(MAX_HEADER_BYTES);
  for (const build of BUILDS) {
    try {
      return loadModuleFile(build);
    } catch {
      // Not installed, or built for another system.
    }
  }
  return undefined;
}
