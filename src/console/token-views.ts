// What the server tells the page of tokens. It holds no secret, and no hash of one.

export interface TokenView {
  name: string;
  rights: string[];
  tools?: string[];
  created_at: string;
  expires_at?: string;
  rotated_at?: string;
  /** Until when the secret before the latest rotation works. */
  old_ends_at?: string;
  isExpired: boolean;
  /** The page is using it. */
  isOwn: boolean;
}

/** A host that has connected by OAuth, with someone's token. */
export interface ClientView {
  id: string;
  token: string;
  name: string;
  redirect_host: string;
  rights: string[];
  refreshed_at: string;
}

export interface TokenList {
  tokens: TokenView[];
  clients: ClientView[];
  /** The rights that the viewer may give. */
  ownRights: string[];
}
