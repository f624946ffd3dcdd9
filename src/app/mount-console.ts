import type { App } from './app.ts';
import type { HttpService } from './http-service.ts';

/** Adds the routes of the console. */
export function mountConsole(_app: App, _http: HttpService): void {}
