// The types that the API returns, as far as the page uses them. `woodlot schema` has the rest.

export interface Question {
  id: string;
  kind: "permission" | "question";
  text: string;
  tool: string;
  options: string[];
  descriptions: string[];
  multiple: boolean;
  subagent: boolean;
  always: string[];
  answerable: boolean;
}

/** A feature, as every screen shows it. */
export interface Row {
  id: string;
  /** Changes with everything that a decision about the feature rests on. */
  stamp: string;
  address: string;
  repo: string;
  repositories: string;
  host: string | null;
  target: string;
  land: string;
  attemptOf: string;
  state: string;
  label: string;
  needsPerson: boolean;
  blockedBy: string | null;
  agent: "running" | "stopped" | null;
  unsentCount: number;
  reason: string;
  summary: string;
  checksPassed: boolean | null;
  checksState: string | null;
  findings: number | null;
  question: Question | null;
  verbs: string[];
  waitingSince: string;
}

/** The state of the fleet, which the server sends whenever it changes. */
export interface Snapshot {
  rows: Row[];
  problem: string;
  progress: Record<string, string>;
  /** Changes with the request that is open, and with its discussion. */
  focus: string;
}

export interface FileChange {
  path: string;
  oldPath?: string;
  status: string;
  added: number;
  deleted: number;
  remarks: string[];
}

export interface PullRequest {
  url: string;
  number: number;
  ciStatus: string;
  inMergeQueue?: boolean;
}

/** One repository's part in a feature that spans several. */
export interface FeatureRepository {
  name: string;
  branch: string;
  target: string;
  pr: PullRequest | null;
  landedCommit: string | null;
}

export interface Feature {
  row: Row;
  address: string;
  verbs: string[];
  description: string;
  repo: string;
  report: string | null;
  landedCommit: string | null;
  devUrl: string | null;
  unsentMessages?: string[];
  refusedWrites: { path: string; allow: string; allowIn: string; createFirst: boolean }[];
  tokens: { total: number } | null;
  attempt: { files: FileChange[]; seconds: number | null; agentSaid: string } | null;
  host?: string | null;
  worktreePath?: string;
  branch?: string;
  target?: string;
  attemptOf?: string;
  agent?: { kind: string; confined: boolean; ownSandbox?: string } | null;
  pr?: PullRequest | null;
  repositories?: FeatureRepository[];
  review?: { passed: boolean | null; summary: string } | null;
}

export interface Changed extends Feature {
  summary: string;
  warnings?: string[];
  checkpoint?: number;
}

export interface HistoryEntry {
  ts: string;
  action: string;
  actor: { kind: string; name: string; via: string };
  anyway?: boolean;
  why?: string;
  repository?: string;
}

export interface Place {
  path: string;
  line: number | null;
  endLine: number | null;
  side: "new" | "old";
}

export interface Comment extends Place {
  id: number;
  text: string;
  author: string;
  quoted: string[];
  changed: boolean;
  chosen: boolean;
  sent: boolean;
  reply: string;
}

export interface CheckStatus {
  state: string;
  mergeCheck: { output: string } | null;
  lines: { text: string; tone: string }[];
}

export interface Evidence {
  findings: { kind: string; text: string; path: string | null; line: number | null }[];
  summary: string[];
  gaps: string[];
  linesNotRun: Record<string, number[]>;
}

export interface AgentCommand {
  command: string;
  exitCode: number | null;
}

export interface Attachment {
  name: string;
  size: number;
  path: string;
}

export interface Discussion {
  evidence: Evidence;
  agentCommands: AgentCommand[];
  attachments: Attachment[];
  agentSaid: string;
  comments: Comment[];
  opinion: { agent: string; summary: string } | null;
  viewed: string[];
  devUrl: string | null;
  checkStatus: CheckStatus | null;
}

export interface Request extends Discussion {
  address: string;
  request: string;
  task: string;
  branch: string;
  repo: string;
  repositories: { name: string; branch: string; target: string; changed: boolean }[];
  target: string;
  baseBranch: string;
  baseCommit: string;
  tree: string;
  message: string;
  report: string;
  messageLands: boolean;
  replacedMessages: string[];
  checksPassed: boolean | null;
  checksSummary: string;
  checksCommand: string;
  checksRunning: boolean;
  checksAt: string | null;
  checksWhere: string | null;
  checksOutput: string;
  objection: string;
  baselineFailure: string;
  files: FileChange[];
  folded: Record<string, string>;
  commits: { subject: string; message: string; author: string }[];
  incoming: { subject: string }[];
  historyOnly: string[];
  notes: string[];
  conflicts: { withTarget: string[] };
  sinceTree: string | null;
  sinceLastReview: FileChange[];
  lastReviewAnswered: boolean;
  unchanged: boolean;
  approved: boolean;
  land: string;
}

/** A line of a diff: its kind, its text, and its numbers on the old side and the new. */
export type Line = [" " | "+" | "-" | "@" | "\\", string, number, number];
/** The indexes of the old and the new line that share a row. */
export type Pair = [number | null, number | null];

export interface FileDiff extends FileChange {
  lines: Line[];
  pairs: Pair[];
  image: boolean;
}

/** Identifies a diff: a feature, and the two trees that are compared. */
export interface DiffRange {
  name: string;
  old: string;
  new: string;
  ignoreWhitespace: boolean;
}

/** The action of each key, by its name in `KEYS`. */
export type Keys = Record<string, () => unknown>;
