package policy

// Code says why a call was denied, or why a person is asked. Codes are stable.
type Code string

// The codes of [Evaluate], in the order that picks one when several checks fail.
const (
	PolicyNotYetValid Code = "POLICY_NOT_YET_VALID"
	PolicyExpired     Code = "POLICY_EXPIRED"
	PolicyRevoked     Code = "POLICY_REVOKED"
	ActionNotInScope  Code = "ACTION_NOT_IN_SCOPE"

	SellerNotOwned                   Code = "SELLER_NOT_OWNED"
	SellerActionNotAllowed           Code = "SELLER_ACTION_NOT_ALLOWED"
	ProductDenied                    Code = "PRODUCT_DENIED"
	ProductNotAllowed                Code = "PRODUCT_NOT_ALLOWED"
	SellerActionRequiresConfirmation Code = "SELLER_ACTION_REQUIRES_CONFIRMATION"

	CurrencyMismatch    Code = "CURRENCY_MISMATCH"
	PerTxnLimitExceeded Code = "PER_TXN_LIMIT_EXCEEDED"
	BudgetExceeded      Code = "BUDGET_EXCEEDED"
	QuotaExceeded       Code = "QUOTA_EXCEEDED"
	CategoryBlocked     Code = "CATEGORY_BLOCKED"
	CategoryNotAllowed  Code = "CATEGORY_NOT_ALLOWED"
	MerchantBlocked     Code = "MERCHANT_BLOCKED"
	MerchantNotAllowed  Code = "MERCHANT_NOT_ALLOWED"
	RailBlocked         Code = "RAIL_BLOCKED"
	RailNotAllowed      Code = "RAIL_NOT_ALLOWED"
	RestrictedGoods     Code = "RESTRICTED_GOODS"
	ApprovalRequired    Code = "APPROVAL_REQUIRED"
)

// The codes of a call that could not be read or priced, or that a rule refuses.
const (
	PayloadInvalid      Code = "PAYLOAD_INVALID"
	ConfigInvalid       Code = "CONFIG_INVALID"
	IntentResolveFailed Code = "INTENT_RESOLVE_FAILED"
	InvalidAmount       Code = "INVALID_AMOUNT"
	PriceUnknown        Code = "PRICE_UNKNOWN"
	RuleDenied          Code = "RULE_DENIED"
	Protected           Code = "PROTECTED"
)

// The codes that depend on what the ledger holds.
const (
	AlreadyExecuted          Code = "ALREADY_EXECUTED"
	AlreadyAttempted         Code = "ALREADY_ATTEMPTED"
	IntentUnresolved         Code = "INTENT_UNRESOLVED"
	PossibleDuplicate        Code = "POSSIBLE_DUPLICATE"
	UnknownAgent             Code = "UNKNOWN_AGENT"
	UnknownWorkspace         Code = "UNKNOWN_WORKSPACE"
	Frozen                   Code = "FROZEN"
	CircuitOpen              Code = "CIRCUIT_OPEN"
	ClaimHeld                Code = "CLAIM_HELD"
	AdminDenied              Code = "ADMIN_DENIED"
	EnvelopeCurrencyMismatch Code = "ENVELOPE_CURRENCY_MISMATCH"
)

// The codes of a check that could not finish.
const (
	HydrationRequired Code = "HYDRATION_REQUIRED"
	LedgerUnavailable Code = "LEDGER_UNAVAILABLE"
	Unauthorized      Code = "UNAUTHORIZED" // A team's server has revoked the member's token, or does not know it.
	InternalError     Code = "INTERNAL_ERROR"
)
