/** A tool that came as one of a group, and was given another name here. */
export interface GroupMember {
  readonly kind: 'member';
  readonly group: string;
  /** Its name within the group. */
  readonly name: string;
  /** The name that a rule can count on, whatever the tool is listed as. */
  readonly stableName: string;
  /** Every name under which a denial holds for it. Some may be another tool's. */
  possibleNames(): readonly string[];
  /** A hash of its server's settings, which changes if a call would go elsewhere. */
  destination?(): string;
}

/** Where a tool that is not built in comes from. */
export type ToolOrigin = { kind: 'script'; language: string; script: string; author?: string } | GroupMember;
