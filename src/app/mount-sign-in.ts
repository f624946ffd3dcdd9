import type { App } from './app.ts';
import type { HttpService } from './http-service.ts';

/** Adds the routes of callers' sign-in to remotes. */
export function mountSignIn(_app: App, _http: HttpService): void {}
