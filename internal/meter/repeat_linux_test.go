package meter_test

import "testing"

func TestAnIdenticalRefundWaitsForAPerson(t *testing.T) {
	refundTwice := func(h home) {
		j := h.Start()
		h.want(j.Send(refundURL, "charge=ch_1&amount=100"), "200 ")
		h.want(j.Send(refundURL, "amount=100&charge=ch_1"), "402 ", "an identical payment")
		h.want(j.Send(refundURL, "charge=ch_2&amount=100"), "200 ")
		j.End()
	}
	t.Run("locally", func(t *testing.T) { refundTwice(newHome(t, tenDollars)) })
	t.Run("in a team", func(t *testing.T) {
		h, _ := newTeam(t, "10.00").member("ann")
		refundTwice(h)
	})
}

func TestTwiliosRegionalHostsAreOpened(t *testing.T) {
	h := newHome(t, `packs = ["twilio"]`+"\n"+`policy = { currency = "USD", per_transaction = "5" }`)
	j := h.Start()
	h.want(j.Send("https://api.dublin.ie1.twilio.com/2010-04-01/Accounts/AC1/Messages.json", "Body=hi"), "402 ",
		"twilio-message-curl")
	j.End()
}
