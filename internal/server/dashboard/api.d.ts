// What the page reads of the server's JSON. Amounts are decimal strings.

interface Intent {
  rule?: string;
  amount?: string;
  currency?: string;
  unknown?: boolean;
  merchant?: string;
  operations?: string[];
  seller_action?: string;
  deny?: string;
  model?: string;
  calls?: number;
}

interface Entry {
  id: string;
  tool_use_id: string;
  tool?: string;
  state: "held" | "executed" | "failed" | "released";
  at: string;
  amount: string;
  refunded?: string;
  currency?: string;
  intents: Intent[];
  accounts: { account: string }[];
  grants?: string[];
  flags?: string[];
  /** Set on a meter's lease: until this time, the meter is thought to be running. */
  lease?: string;
}

interface Approval {
  id: string;
  tool?: string;
  reason: string;
  intents: Intent[];
  accounts: string[];
  expires: string;
}

interface Grant {
  id: string;
  account: string;
  name: string;
  state: string;
  policy: { currency?: string; per_transaction?: string; ask_above?: string };
  toml?: string;
}

interface JournalEvent {
  seq: number;
  at: string;
  kind: string;
  by?: string;
  note?: string;
  entry?: Entry;
  denial?: { tool?: string; tool_use_id: string; code: string; reason: string; intents?: Intent[]; accounts?: string[]; grants?: string[] };
  approval?: Approval;
  grant?: Grant;
  account?: { name: string };
  claim?: { name: string };
  circuit?: { service: string };
  envelope?: { amount: string; currency: string };
}

interface EventPage {
  events: JournalEvent[];
  head: number;
  before?: number;
}

interface Limit {
  account: string;
  grant: string;
  label: string;
  bucket?: string;
  max: string;
  spent: string;
  held: string;
  remaining: string;
  returns?: string;
  note?: string;
}

interface Status {
  limits: Limit[];
  grants: Grant[];
  frozen?: string;
  blocked?: string;
  stops?: { account: string; grant?: string; reason: string }[];
  warnings?: string[];
}

interface Share {
  name?: string;
  from?: string;
  money: Record<string, string>;
  calls: number;
}

interface Spending {
  total: Share;
  steps: Share[];
  by_merchant: Share[];
  by_agent: Share[];
  by_model: Share[];
}

interface Identity {
  name: string;
  role: string;
  workspace?: string;
  team: boolean;
}
