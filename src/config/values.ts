// Readers for a setting's value. Each parses text, and throws `Expected` if it is not valid.

import { resolve } from 'node:path';
import { hostName } from '../auth/origin-policy.ts';
import { RIGHTS, type Right } from '../core/rights.ts';
import { HOST_RULE_FORM, parseHostRule } from '../sandbox/egress/host-list.ts';
import { homeFolder } from './folders.ts';

/** The message says what a valid value is, and completes "... must be". */
export class Expected extends Error {}

export type Reader<Value> = (text: string) => Value;

export function integer(min: number, max: number): Reader<number> {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new Expected(`a whole number from ${min} to ${max}`);
  };
}

/** The rest of the URL is checked by the code that connects. */
export function databaseAddress(text: string): string {
  if (text === '' || /^postgres(ql)?:\/\//i.test(text)) return text;
  throw new Expected('a URL such as postgres://USER:PASSWORD@HOST/DATABASE');
}

export function oneOf<const Choice extends string>(choices: readonly Choice[]): Reader<Choice> {
  return (text: string): Choice => {
    const choice = choices.find((each) => each === text.toLowerCase());
    if (choice === undefined) throw new Expected(`one of ${choices.join(', ')}`);
    return choice;
  };
}

export function listOf<Item>(read: Reader<Item>): Reader<Item[]> {
  return (text: string): Item[] => commaListOf(read)(text.replace(/\s/g, ','));
}

/** For items that may hold spaces. */
export function commaListOf<Item>(read: Reader<Item>): Reader<Item[]> {
  return (text: string): Item[] =>
    text
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean)
      .map(read);
}

export function nonEmpty(text: string): string {
  if (text === '') throw new Expected('some text');
  return text;
}

export function onOrOff(text: string): boolean {
  if (/^(1|true|yes|on)$/i.test(text)) return true;
  if (/^(0|false|no|off)$/i.test(text)) return false;
  throw new Expected('true or false');
}

export function rights(text: string): Right[] {
  const named = listOf(oneOf([...RIGHTS, 'none']))(text);
  if (named.includes('none') && named.length > 1) throw new Expected('a list of rights, or none alone');
  return named.filter((name) => name !== 'none');
}

export function address(text: string): string {
  const bare = text.replace(/^\[(.*)\]$/, '$1');
  // The HTTP engines would otherwise differ on whether this name is IPv4 or IPv6.
  if (bare.toLowerCase() === 'localhost') return '127.0.0.1';
  if (/^([\w.-]+|[\da-f.]*:[\da-f.]*:[\da-f:.]*)$/i.test(bare)) return bare;
  throw new Expected('an address without a port, such as 127.0.0.1 or 0.0.0.0');
}

export function allowedHost(text: string): string {
  const name = text === '*' ? text : hostName(text);
  if (name === undefined) throw new Expected('a host name such as mcp.example.com, or *');
  return name;
}

export function reachableHost(text: string): string {
  if (parseHostRule(text) === undefined) throw new Expected(HOST_RULE_FORM);
  return text;
}

export function allowedOrigin(text: string): string {
  if (text === '*') return text;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url?.host || url.host.includes('*')) throw new Expected('an origin such as https://app.example.com, or *');
  return `${url.protocol}//${url.host}`.toLowerCase();
}

export function webAddress(text: string): string {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw new Expected('a URL such as https://mcp.example.com');
  const { username, password } = new URL(text);
  if (username || password || /[?#\s"\\]/.test(text)) throw new Expected('a URL with no user, query or fragment');
  return text;
}

/** The URL that every route is under. It ends neither in a slash nor in the `/mcp` that clients are given. */
export function baseAddress(text: string): string {
  const { origin, pathname } = new URL(webAddress(text));
  return origin + pathname.replace(/(\/mcp)?\/*$/, '');
}

/** `molt`, tcl-mcp-server's name for its sandboxed runtime, is read as `wasm`. */
export function runtime(text: string): 'wasm' | 'tcl' {
  return oneOf(['wasm', 'tcl'])(text.replace(/^molt$/i, 'wasm'));
}

/** An absolute path. `~` is expanded here, since no shell does it for a config file or an MCP host's arguments. */
export function folder(text: string): string {
  if (text === '') throw new Expected('a path');
  return resolve(text.replace(/^~(?=\/|$)/, () => homeFolder(process.env)));
}

export function fileOrStderr(text: string): string {
  return text === '-' ? text : folder(text);
}
