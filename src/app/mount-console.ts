import type { Site } from '../transport/http/site.ts';
import type { App } from './app.ts';
import type { HttpService } from './http-service.ts';

/** Adds the routes of the console. */
export function mountConsole(app: App, http: HttpService): void {
  const prefix = '/console/';
  const load = async (): Promise<Site> => new (await import('./console-site.ts')).ConsoleSite(app, http, prefix);
  http.routes.mount({ prefix, load });
}
