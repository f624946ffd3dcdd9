// What comes of a call.

export interface ShownBlock {
  type: string;
  text?: string;
  data?: string;
  mimeType?: string;
  resource?: { uri?: string; text?: string; blob?: string; mimeType?: string };
}

export interface Result {
  content: ShownBlock[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: Record<string, unknown>;
}

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

export interface Run {
  status: 'running' | 'done' | 'failed' | 'cancelled' | 'lost';
  /** The progress messages, a line each. */
  log: string;
  progress?: Progress;
  result?: Result;
  milliseconds?: number;
}
