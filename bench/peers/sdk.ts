import { serveWithSdk } from './sdk-server.ts';

serveWithSdk((args) => args?.text);
