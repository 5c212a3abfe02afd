package meter_test

import (
	"strings"
	"testing"
)

func TestTheLinesInARefusalPriceTheModel(t *testing.T) {
	h := newHome(t, tenDollars)
	j, ask := h.Start(), func(model string) string { return strings.Replace(chat(1), "gpt-4o", model, 1) }
	h.want(j.Send(chatURL, ask("other-model")), "402 ", "PRICE_UNKNOWN", "meter update")
	h.want(j.Send(chatURL, ask("my-model")), "402 ", "PRICE_UNKNOWN")
	summary := j.End()
	h.want(summary, "vaduno: 0 paid", `[prices."other-model"]`, `[prices."my-model"]`)
	_, lines, _ := strings.Cut(summary, `[prices."my-model"]`)
	h.Configure(tenDollars + `[prices."my-model"]` + lines)
	h.want(h.Run("meter", "price", "my-model"), "my-model", "75")
}

func TestARefusalExplainsTheWorstCase(t *testing.T) {
	h := newHome(t, tenDollars)
	j := h.Start("--budget", "0")
	h.want(j.Send(chatURL, `{"model":"gpt-4o","messages":[]}`), "402 ", "dearer tier", "such as max_tokens")
	h.want(j.Send(chatURL, `{"model":"gpt-4o","service_tier":"default","max_tokens":9,"messages":[]}`), "402 ", "could cost. A shorter prompt")
}

func TestRunSaysWhatItWillNotCap(t *testing.T) {
	h := newHome(t, tenDollars+"[meter]\nhosts = { 'llm.corp.example' = 'openai' }\n")
	if out, status := h.Try("run", "echo", "ran", "--budget", "5"); status != 1 || !strings.Contains(out, "put --budget before the command") {
		t.Errorf("exit status %d: %s", status, out)
	}
	h.Env = append(h.Env, "OPENAI_BASE_URL=http://llm.corp.example:8080/v1")
	h.want(h.Run("run", "--", "true"), "vaduno: $OPENAI_BASE_URL is a plain http://")
	h.Configure(tenDollars + "[meter]\n[meter]\n")
	h.want(h.Run("run", "--", "true"), "vaduno: every paid request", "neither refused nor counted")
}
