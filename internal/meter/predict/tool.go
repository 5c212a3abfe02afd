package predict

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/rules/script"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// Tool is a command-line program that calls paid models.
type Tool struct {
	// Hosts are those that it calls unless it is told otherwise.
	Hosts []string
	// Client is "node", "python", or "proxy" for one that needs only HTTPS_PROXY.
	Client string
}

// otherSellers are signs, in an option's value, of a seller of models that is none of the meter's providers.
const otherSellers = "bedrock vertex sagemaker cohere perplexity replicate huggingface watsonx databricks cerebras sambanova moonshot dashscope"

// Tool judges the requests of a program.
func (m *Meter) Tool(inv *shell.Invocation, t Tool) Verdict {
	if m == nil || len(t.Hosts) == 0 {
		return Verdict{}
	}
	c := client{hosts: slices.Clone(t.Hosts)}
	for _, setting := range settingsOf(inv) {
		if resells(setting[0], setting[1]) {
			return Verdict{}
		}
		if t.redirectedBy(setting[0]) && setting[1] != "" && !script.IsLocal(setting[1]) {
			c.hosts = append(c.hosts, script.Host(setting[1]))
		}
	}
	for name, value := range options(inv) {
		switch {
		case strings.Contains(name, "proxy"), choosesModel(name) && holdsAny(strings.ToLower(value), otherSellers+" "+shell.Hole):
			return Verdict{}
		case isBaseOption(name) && !script.IsLocal(value):
			c.hosts = append(c.hosts, script.Host(value))
		}
	}
	if !m.opensAll(c.hosts) {
		return Verdict{}
	}
	if !m.caught(inv, c.hosts) {
		c.node, c.preloaded = t.Client == "node", t.Client == "python"
	}
	return m.priced(m.follow(inv, c), c.hosts...)
}

// Local reports whether the line itself points the program at this machine, by an option or a variable, and nowhere else.
func (t Tool) Local(inv *shell.Invocation) bool {
	var addresses []string
	for _, assignment := range inv.Env {
		if t.redirectedBy(assignment.Name) {
			addresses = append(addresses, assignment.Value.Text)
		}
	}
	for name, value := range options(inv) {
		if isBaseOption(name) {
			addresses = append(addresses, value)
		}
	}
	return addresses != nil && !slices.ContainsFunc(addresses, func(address string) bool { return !script.IsLocal(address) })
}

// redirectedBy reports whether a variable holds the base URL of one of the tool's providers.
func (t Tool) redirectedBy(variable string) bool {
	variable = strings.ToLower(variable)
	return holdsAny(variable, "base_url api_base") && slices.ContainsFunc(t.Hosts, func(host string) bool {
		labels := strings.Split(strings.Replace(host, "generativelanguage.googleapis", "gemini", 1), ".")
		return strings.Contains(variable, labels[max(len(labels)-2, 0)])
	})
}

// resells reports whether a variable sends a provider's own client to a cloud that resells its models.
func resells(name, value string) bool {
	return value != "" && holdsAny(name, "_USE_VERTEX _USE_BEDROCK _USE_FOUNDRY")
}

func isBaseOption(name string) bool { return holdsAny(name, "base-url base_url api-base api_base") }

func choosesModel(name string) bool {
	return name == "-m" || name == "-r" || holdsAny(name, "model provider vendor backend")
}

// options gives each option of an invocation with the text that may be its value.
func options(inv *shell.Invocation) func(yield func(name, value string) bool) {
	return func(yield func(name, value string) bool) {
		for i, w := range inv.Args {
			name, value, joined := strings.Cut(w.Text, "=")
			if !joined && i+1 < len(inv.Args) {
				value = inv.Args[i+1].Text
			}
			if strings.HasPrefix(name, "-") && !yield(name, value) {
				return
			}
		}
	}
}
