package dialect

// habits are the ways in which one seller differs from the dialect that it speaks.
type habits struct {
	// template is the most tokens that the seller adds around a prompt. Zero stands for [ownTemplate].
	template int64
	// hides says what a model's name does not tell about its price. Such a request is open-ended.
	hides string
	// deployments is set if a request names a deployment, so that only the answer names the model.
	deployments bool
	// statesCost is set if the cost in an answer is the whole bill.
	statesCost bool
	// oldLimit is set if a chat's limit is max_tokens, and the newer spelling may be ignored.
	oldLimit bool
	// reasonsPastLimit is set if an output limit does not bound reasoning.
	reasonsPastLimit bool
	// sendsUsage is set if a stream ends with its usage unasked, and asking is an error.
	sendsUsage bool
	// billsErrors is set if a time-out and a content filter's refusal are billed.
	billsErrors bool
	// regionByAccount is set if an account's settings can choose the dearer region.
	regionByAccount bool
	// subscriptions is set if a token may belong to a plan that is not billed by use.
	subscriptions bool
	// shortestAudio is the fewest seconds that a transcript is billed for.
	shortestAudio int64
	// freeFolders hold routes that are never billed.
	freeFolders []string
}

const (
	// ownTemplate is what a model's maker adds around a prompt, in tokens.
	ownTemplate = 16
	// hostTemplate is what other sellers add, which is often a system prompt.
	hostTemplate = 1024
)

// habitsOf is keyed by the seller's id. The empty id is a host that only the config names.
var habitsOf = map[string]habits{
	"":           {regionByAccount: true},
	"anthropic":  {regionByAccount: true, subscriptions: true, freeFolders: []string{"/api/"}},
	"azure":      {hides: "a deployment's name does not tell its model", deployments: true, billsErrors: true},
	"openrouter": {template: hostTemplate, hides: "OpenRouter chooses the seller", statesCost: true},
	"deepseek":   {template: hostTemplate, oldLimit: true},
	"fireworks":  {template: hostTemplate, oldLimit: true},
	"groq":       {template: hostTemplate, shortestAudio: 10},
	"mistral":    {template: hostTemplate, oldLimit: true, sendsUsage: true},
	"together":   {template: hostTemplate, oldLimit: true},
	"x-ai":       {template: hostTemplate, reasonsPastLimit: true},
}
