package policy

// Code says why a call was denied, or why a person is asked. Codes are stable.
// The comments in this file are also the manual's list of codes.
type Code string

// The codes of a policy. When several checks fail, the first in this list gives the code.
const (
	// PolicyNotYetValid means that the policy's `valid_from` is in the future.
	PolicyNotYetValid Code = "POLICY_NOT_YET_VALID"
	// PolicyExpired means that the policy's `valid_until` has passed.
	PolicyExpired Code = "POLICY_EXPIRED"
	// PolicyRevoked means that a grant of the account was revoked. Replace it or remove it.
	PolicyRevoked Code = "POLICY_REVOKED"
	// ActionNotInScope means that the policy's `kind` does not allow this call to buy, or to sell.
	ActionNotInScope Code = "ACTION_NOT_IN_SCOPE"

	// SellerNotOwned means that the call acts for another seller than the policy's `seller`.
	SellerNotOwned Code = "SELLER_NOT_OWNED"
	// SellerActionNotAllowed means that the action is not among the policy's `seller_actions`.
	SellerActionNotAllowed Code = "SELLER_ACTION_NOT_ALLOWED"
	// ProductDenied means that the product is on the deny list of `products`.
	ProductDenied Code = "PRODUCT_DENIED"
	// ProductNotAllowed means that the product is not on the allow list of `products`.
	ProductNotAllowed Code = "PRODUCT_NOT_ALLOWED"
	// SellerActionRequiresConfirmation means that the call lists goods for sale that a buyer would be asked about.
	SellerActionRequiresConfirmation Code = "SELLER_ACTION_REQUIRES_CONFIRMATION"

	// CurrencyMismatch means that the amount is in another currency than the policy's, and `[rates]` has no rate for
	// it.
	CurrencyMismatch Code = "CURRENCY_MISMATCH"
	// PerTxnLimitExceeded means that the payment is larger than `per_transaction`.
	PerTxnLimitExceeded Code = "PER_TXN_LIMIT_EXCEEDED"
	// BudgetExceeded means that the call does not fit a limit on money or credits, or the budget of a run.
	BudgetExceeded Code = "BUDGET_EXCEEDED"
	// QuotaExceeded means that the call does not fit a limit on `calls`. Failed calls count too.
	QuotaExceeded Code = "QUOTA_EXCEEDED"
	// CategoryBlocked means that the category is on the deny list of `categories`.
	CategoryBlocked Code = "CATEGORY_BLOCKED"
	// CategoryNotAllowed means that the category is not on the allow list of `categories`.
	CategoryNotAllowed Code = "CATEGORY_NOT_ALLOWED"
	// MerchantBlocked means that the merchant is on the deny list of `merchants`.
	MerchantBlocked Code = "MERCHANT_BLOCKED"
	// MerchantNotAllowed means that the merchant is not on the allow list of `merchants`.
	MerchantNotAllowed Code = "MERCHANT_NOT_ALLOWED"
	// RailBlocked means that the means of payment is on the deny list of `rails`.
	RailBlocked Code = "RAIL_BLOCKED"
	// RailNotAllowed means that the means of payment is not on the allow list of `rails`.
	RailNotAllowed Code = "RAIL_NOT_ALLOWED"
	// RestrictedGoods means that the policy's `restricted_goods` forbids these goods.
	RestrictedGoods Code = "RESTRICTED_GOODS"
	// ApprovalRequired means that a person must decide, for example because the payment is larger than `ask_above`.
	ApprovalRequired Code = "APPROVAL_REQUIRED"
)

// The codes of a call that could not be read or priced, or that a rule refuses.
const (
	// PayloadInvalid means that the event or the request is empty, garbled or too large, or it spends and has no
	// `tool_use_id`.
	PayloadInvalid Code = "PAYLOAD_INVALID"
	// ConfigInvalid means that the config, or the hook's own command line, is wrong.
	ConfigInvalid Code = "CONFIG_INVALID"
	// IntentResolveFailed means that a rule matched, but the amount or the number of runs is unknown, or the call makes
	// over 1,000 payments.
	IntentResolveFailed Code = "INTENT_RESOLVE_FAILED"
	// InvalidAmount means that the amount is zero, negative, not a number, a fraction of a minor unit, or above one
	// trillion.
	InvalidAmount Code = "INVALID_AMOUNT"
	// PriceUnknown means that the meter cannot read the home's price table, so it did not send the request.
	PriceUnknown Code = "PRICE_UNKNOWN"
	// RuleDenied means that a rule with `deny` matched.
	RuleDenied Code = "RULE_DENIED"
	// Protected means that the call would change the home, run an owner's command, or switch the hook off.
	Protected Code = "PROTECTED"
)

// The codes that depend on what the ledger holds.
const (
	// AlreadyExecuted means that a call with this `tool_use_id`, or a payment with this `key` to this merchant, has
	// been executed.
	AlreadyExecuted Code = "ALREADY_EXECUTED"
	// AlreadyAttempted means that an earlier call with this `tool_use_id` or `key` failed. Releasing it frees the
	// `key`, but not the id.
	AlreadyAttempted Code = "ALREADY_ATTEMPTED"
	// IntentUnresolved means that an earlier call with this `tool_use_id` or `key` is still held.
	IntentUnresolved Code = "INTENT_UNRESOLVED"
	// PossibleDuplicate means that a person is asked, because the payment has no `key` and an identical one failed in
	// the last ten minutes, or because its rule has `ask_repeats` and an identical one was made in the last 24 hours.
	PossibleDuplicate Code = "POSSIBLE_DUPLICATE"
	// UnknownAgent means that the config does not declare this agent.
	UnknownAgent Code = "UNKNOWN_AGENT"
	// UnknownWorkspace means that the config does not declare this workspace.
	UnknownWorkspace Code = "UNKNOWN_WORKSPACE"
	// Frozen means that all spending is frozen until someone runs `unfreeze`.
	Frozen Code = "FROZEN"
	// RunStopped means that someone has stopped the run with `runs stop`.
	RunStopped Code = "RUN_STOPPED"
	// CircuitOpen means that calls to this service kept failing, so the circuit breaker has stopped them for a time.
	CircuitOpen Code = "CIRCUIT_OPEN"
	// ClaimHeld means that someone else holds a claim that the call needs.
	ClaimHeld Code = "CLAIM_HELD"
	// AdminDenied means that the person who asked may not change this account.
	AdminDenied Code = "ADMIN_DENIED"
	// EnvelopeCurrencyMismatch means that the envelope is not in its account's currency.
	EnvelopeCurrencyMismatch Code = "ENVELOPE_CURRENCY_MISMATCH"
)

// The codes of a check that could not finish.
const (
	// HydrationRequired means that the ledger is missing, damaged or older than it should be.
	HydrationRequired Code = "HYDRATION_REQUIRED"
	// LedgerUnavailable means that the ledger could not be locked or written within 4 seconds, or the team's server
	// could not be reached.
	LedgerUnavailable Code = "LEDGER_UNAVAILABLE"
	// Unauthorized means that a team's server has revoked the member's token, or does not know it.
	Unauthorized Code = "UNAUTHORIZED"
	// VersionMismatch means that this machine and its team's server run different versions. The reason says which
	// to upgrade.
	VersionMismatch Code = "VERSION_MISMATCH"
	// InternalError means that the check panicked, or passed its deadline of 4.5 seconds.
	InternalError Code = "INTERNAL_ERROR"
)
