// The supported versions of Node that Pinion is also measured on.
import { join } from 'node:path';
import { fetched } from './builds.ts';

export type NodeMajor = 22 | 24;

export const fetchNode = (major: NodeMajor): string => join(fetched(`node-${major}`), 'node_modules/.bin/node');
