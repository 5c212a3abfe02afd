package shell_test

import (
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

const refunds = "POST api.stripe.com/v1/refunds"

func requests(t testing.TB, line, pattern string) (out []request.Request) {
	t.Helper()
	endpoint, err := request.ParseEndpoint(pattern)
	if err != nil {
		t.Fatal(err)
	}
	invocations, err := shell.Analyze(line, shell.Options{})
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	for _, inv := range invocations {
		out = append(out, inv.MatchHTTP(endpoint)...)
	}
	return out
}

func showRequests(found []request.Request) string {
	var out []string
	for _, r := range found {
		out = append(out, show(r.Body.Get("amount")))
		if r.Doubt != "" {
			out = append(out, "doubt")
		}
		if r.Repeats != "" {
			out = append(out, "repeats")
		}
	}
	return strings.Join(out, " ")
}

func TestCurl(t *testing.T) {
	for _, c := range [][2]string{
		{"curl ADDR -d amount=500", "=500"},
		{"curl ADDR -u $KEY: -d charge=ch_1 -damount=500", "=500"},
		{`curl -sSX POST ADDR -H "Authorization: Bearer $K" --data-raw 'a=1&%61mount=5%30'`, "=50"},
		{"curl -sXPOST --url ADDR", "absent"},
		{"curl --request post ADDR -d metadata[a]=1", "absent"},
		{"curl -sd amount=5 ADDR -o out -w '%{http_code}'", "=5"},
		{"curl ADDR -d amount=5 -d amount=50", "?5,50"},
		{`curl ADDR -d amount=500 -d "charge=$C"`, "?500"},
		{`curl ADDR -d amount=500 --data-urlencode "charge=$C"`, "=500"},
		{`curl ADDR -F amount=500 -F "charge=$C" -F f=@x.pdf`, "=500"},
		{"curl ADDR -F 'amount=<file'", "?"},
		{"curl ADDR --data-urlencode amount@file", "?"},
		{"curl ADDR -d amount={1,900}", "?1"},
		{"curl ADDR -d amount=$A", "?"},
		{"curl ADDR -d amount=5 -H $H", "?5"},
		{"curl ADDR -d amount=5 -d @more", "?5"},
		{"curl ADDR -d @- <<< amount=5", "=5"},
		{"cat body | curl ADDR -d @-", "?"},
		{`curl ADDR --json '{"amount": 19.99, "x": {"amount": 1}}'`, "=19.99"},
		{`curl ADDR -d '{"amount": "5", "note": "a&b"}'`, "=5"},
		{`curl ADDR -d '{"amount": 5, "note": "&amount=900&"}'`, "?5,900"},
		{`curl ADDR -d '{"amount": null}'`, "absent"},
		{`curl ADDR -d '{"amount": 5, "amount": 50}'`, "?"},
		{`curl ADDR -d "{\"amount\": 5, \"id\": \"$ID\", \"n\": $N}"`, "?5"},
		{"curl ADDR -X POST -T file", "?"},
		{"curl ADDR ADDR -d amount=5", "=5 =5"},
		{"curl ADDR -d amount=5 --next ADDR --next ADDR -d amount=6", "=5 =6"},
		{"curl ADDR -d amount=5 --retry 3", "=5 repeats"},
		{"curl ADDR -d amount=5 --retry 0", "=5"},
		{"curl 'ADDR?n=[1-5]' -d amount=5", "=5 repeats"},
		{"curl -g 'ADDR?n=[1-5]' -d amount=5", "=5"},
		{"curl 'https://api.stripe.com/v1/{refunds,x}' -d amount=5", "?5 doubt repeats"},
		{"curl ADDR?expand[]=charge -d amount=5", "=5"},
		{"curl API.Stripe.com.:443/v1/refunds/ -d amount=5", "=5"},
		{"curl 'HTTPS://key:@api.stripe.com//v1/x/../%72efunds#top' -d amount=5", "=5"},
		{`curl "https://$KEY:@api.stripe.com/v1/refunds" -d amount=5`, "=5"},
		{"curl https://api.stripe.com --request-target /v1/refunds -d amount=5", "=5"},
		{`curl "https://api.stripe.com/v1/$WHAT" -d amount=5`, "?5 doubt"},
		{`curl "https://api.stripe.com$WHERE" -d amount=5`, "?5 doubt"},
		{`curl "https://$SUB.stripe.com/v1/refunds" -d amount=5`, "?5 doubt"},
		{`U=ADDR; curl "$U" -d amount=5`, "?5 doubt"},
		{`B=https://api.stripe.com/v1; curl $B/refunds -d amount=5`, "?5 doubt"},
		{`curl "${B:-https://api.stripe.com}/v1/refunds" -d amount=5`, "?5 doubt"},
		{`A="-d amount=5 ADDR"; curl $A`, "? doubt"},
		{`curl -X "$M" ADDR`, "? doubt"},
		{`curl ADDR "${ARGS[@]}"`, "? doubt"},
		{"curl -K options ADDR", "? doubt"},
		{"curl -K - <<< 'url = ADDR'", "? doubt"},
		{"echo ADDR | xargs curl -d amount=5", "?5 doubt repeats"},
		{"sudo sh -c 'curl ADDR -d amount=5'", "=5"},
		{"doppler run -- curl ADDR -d amount=5", "?5 doubt"},
		{"$CURL ADDR -d amount=5", "?5 doubt"},
		{`python3 -c 'import os; os.system("curl ADDR -d amount=5")'`, "? doubt repeats"},
		{"curl ADDR -d amount=5 'unclosed", "? doubt repeats"},
		{"curl ADDR -u $KEY:", ""},
		{"curl -G ADDR -d limit=3", ""},
		{"curl -I ADDR", ""},
		{"curl -X GET ADDR -d amount=5", ""},
		{"curl ADDR/re_1 -d amount=5", ""},
		{`curl "https://api.stripe.com/v1/customers/$ID" -d name=x`, ""},
		{`B=https://api.stripe.com/v1; curl $B/customers -d name=x`, ""},
		{"curl https://api.stripe.com.example.com/v1/refunds -d amount=5", ""},
		{"curl https://api.stripe.com@example.com/v1/refunds -d amount=5", ""},
		{"curl https://example.com -e ADDR -d url=ADDR", ""},
		{"echo curl ADDR -d amount=5", ""},
	} {
		line := strings.ReplaceAll(c[0], "ADDR", "https://api.stripe.com/v1/refunds")
		if got := showRequests(requests(t, line, refunds)); got != c[1] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[1])
		}
	}
}

func TestRequestParts(t *testing.T) {
	found := requests(t, `curl -G -XPOST "https://k:@Shop.example/v1/$ID/pay?a=1" -d b=2 -H 'Key: 7'`,
		"shop.example/v1/*/pay")
	if len(found) != 1 {
		t.Fatalf("%d requests", len(found))
	}
	r := found[0]
	got := strings.Join([]string{
		r.Method, r.URL.String(), r.Host, r.User.Text, r.Headers[0].Text, show(r.Query.Get("a")),
		show(r.Query.Get("b")), r.Doubt,
	}, "|")
	if want := "POST|https://Shop.example/v1/…/pay?a=1|shop.example|k:|Key: 7|=1|=2|"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
