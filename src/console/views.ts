// What the server tells the page. Both sides import these types.

/** Who is looking at the page. */
export interface Viewer {
  id: string;
  isAnonymous: boolean;
  rights: string[];
  /** May answer approvals and accept a pinned server's changes. */
  isOperator: boolean;
  /** Pinion runs without --privileged, so no token has the admin right. */
  isAdminOff: boolean;
}

/** The server's sign of life. */
export interface Load {
  /** Its time, in milliseconds since 1970. */
  at: number;
  /** For an operator: the other processes on the data folder have not said what waits in them. */
  mayMissApprovals: boolean;
}

export interface ToolView {
  id: string;
  alias?: string;
  /** Of another server's tool, the list has only the start of the description, and no schema. */
  description: string;
  inputSchema?: Record<string, unknown>;
  /** Set for a saved tool that the viewer may edit. It is empty for a file with no date. */
  savedAt?: string;
}

/** Only for a viewer who may call sbin__mcp_info, whose names these are. */
export interface ServerDetails {
  description?: string;
  command?: string;
  url?: string;
  openapi?: string;
  variables: string[];
  headers: string[];
  reach?: string;
  declared_in?: string;
  pinned?: boolean;
  withheld: string[];
  /** Differs whenever what is withheld does. */
  changeStamp?: string;
  instances?: string[];
  /** The credentials whose instances have failed, or wait to restart. */
  failing: string[];
  pid?: number;
  revision?: string;
  last_error?: string;
  stderr: string[];
}

export interface SignInView {
  /** When the sign-in was made. Absent if there is none. */
  since?: string;
  /** What the remote has asked for since then. */
  wantedScopes?: string[];
}

export interface ServerView {
  id: string;
  name: string;
  /** What its tools' names begin with. */
  prefix: string;
  state: string;
  tools?: number;
  restarts: number;
  isScoped: boolean;
  /** The state, the restarts, the process and its errors are those of the viewer's own instance. */
  isOwnInstance: boolean;
  /** Only for a viewer who may sign in to it. */
  signIn?: SignInView;
  details?: ServerDetails;
}

export interface CallView {
  /** Absent if the viewer may not call that tool, as when a saved tool called it under a grant. */
  name?: string;
  began: number;
  /** `outcome` and `milliseconds` are absent while the call runs. The last three outcomes are for a run's calls. */
  outcome?: 'ok' | 'error' | 'refused' | 'recalled' | 'in doubt' | 'asleep';
  reason?: string;
  milliseconds?: number;
  /** The call waits for approval. */
  isHeld?: boolean;
  calls?: CallView[];
}

export interface CallTreeView extends CallView {
  id: string;
  caller: string;
  /** How many of the calls under it were not kept. */
  omitted: number;
}

export interface WaitingCall {
  id: string;
  caller: string;
  tool: string;
  /** JSON. */
  arguments: string;
  /** Where a file tool's path really leads. Only an operator gets the path, the script and the rule. */
  path?: string;
  script?: string;
  script_of?: string;
  rule?: string;
  expires_at: string;
  /** The call waits in another process on the data folder. */
  isElsewhere: boolean;
}

export interface Changes<Item> {
  /** New items, and those that replace one with the same id. */
  put: Item[];
  removed: string[];
  /** How many more are on their way. */
  left: number;
}

/** An event of the page's stream. The first event names the viewer, and starts every list afresh. */
export interface Update {
  viewer?: Viewer;
  load?: Load;
  tools?: Changes<ToolView>;
  servers?: Changes<ServerView>;
  calls?: Changes<CallTreeView>;
  approvals?: Changes<WaitingCall>;
}
