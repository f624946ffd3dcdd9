/** Some services put a key in a URL's path. The names under /.well-known/ are long, but are no keys. */
export const KEY_IN_PATH = /(?<=(?<!\/\.well-known)\/)[\w=-]{20,}/g;
