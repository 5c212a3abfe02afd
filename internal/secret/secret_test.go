package secret

import (
	"regexp"
	"strings"
	"testing"
)

func TestSecretsInTextAreMasked(t *testing.T) {
	m, filler := NewMasker(), strings.Repeat("a1", 12)
	for line, want := range map[string]string{
		"curl -u sk_test_" + filler + ": -d amount=500":   "curl -u sk_test_MASKED: -d amount=500",
		"curl -u me:hunter2 https://me:hunter2@a.example": "curl -u me:MASKED https://me:MASKED@a.example",
		"DB_PASSWORD='two words' API_KEY=abc; pay -a 5":   "DB_PASSWORD='MASKED' API_KEY=MASKED; pay -a 5",
		`pay --api-key abc --token USDC --secret "$S"`:    `pay --api-key MASKED --token USDC --secret "$S"`,
		`curl -H "Authorization: Bearer ` + filler + `"`:  `curl -H "Authorization: MASKED MASKED"`,
		`{"client_secret": "abc", "max_tokens": 5}`:       `{"client_secret": "MASKED", "max_tokens": 5}`,
		"https://a.example/?access_token=abc&cents=5":     "https://a.example/?access_token=MASKED&cents=5",
		"card 4242 4242 4242 4242, not 4242424242424241":  "card MASKED, not 4242424242424241",
		"-----BEGIN PRIVATE KEY-----\nabc\n-----END":      "-----BEGIN PRIVATE KEY-----\nMASKED-----END",
		"git commit -m 'a task-list-of-many-things'":      "git commit -m 'a task-list-of-many-things'",
	} {
		got := m.Text(line)
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnExcerptIsShortAndKeepsWhatTellsCallsApart(t *testing.T) {
	long := strings.Repeat("lorem ", 20_000)
	for call, want := range map[string][]string{
		`pay --api-key hunter2 --to ann`: {`pay --api-key MASKED --to ann`},
		`{ "customer": "ann", "cents": 2500, "card": {"cvc": 123} }`: {
			`{"customer":"ann","cents":2500,"card":{"cvc":"MASKED"}}`,
		},
		`{"note":"` + long + `","password":["hunter2"],"customer":"ann"}`: {`{"note":"lorem `,
			`…","password":["MASKED"],"customer":"ann"}`},
		`{"run":"pay --token \"hunter2\""}`: {`pay --token \"MASKED\"`},
		`{ pay --password hunter2; }`:       {`{ pay --password MASKED; }`},
		`{} ; pay --to ann`:                 {`{} ; pay --to ann`},
		"echo " + long[:5000] + "; pay --secret hunter2 --to ann": {"echo lorem", "…",
			"pay --secret MASKED --to ann"},
		"pay --secret '" + strings.Repeat("hunter2 ", 20_000) + "' --to ann":     {"pay --secret 'MASKED", "…"},
		`{"items":[` + strings.Repeat(`{"token":"hunter2"},`, 20_000) + `null]}`: {`{"items":[{"token":"MASKED"}`, "…"},
	} {
		got := Excerpt(call)
		for _, part := range want {
			if !strings.Contains(got, part) || strings.Contains(got, "hunter2") || len([]rune(got)) > excerptLength {
				t.Errorf("%.60s: want %s, got %s", call, part, got)
			}
		}
	}
}

const (
	hexKey    = "0x4c0883a69102937d6231471b5dbb6204fe5129617082792ae468d01a3f362318"
	randomKey = "Zq0x8Lr2Vb7Tn4Kd9Wm3Hs6Yc1Jf5Gp0"
	recipient = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8"
)

// In each call, the secret stands between « and ». Everything else must stay.
func TestSecretsThatNoNameGivesAwayAreMasked(t *testing.T) {
	for _, call := range []string{
		"PK=«" + hexKey + "» cast send " + recipient + " --value 0.1ether --private-key $PK",
		"export DEPLOYER='«" + hexKey + "»'; cast send " + recipient,
		`$env:PK = "«` + hexKey + `»"; pay 5`,
		"WALLET_KEY=«opensesame» DB=«hunter2» MYSQL_PWD=«letmein» pay --to ann 5",
		`SEED="«legal winner thank year wave sausage»" pay 5`,
		"mysql -p«PASSWORD» -e 'call refund(5)'",
		"mysql -u root -p«letmein» shop && 7z x -p'«two words»' a.7z",
		"sshpass -p «S3cr3t!» ssh shop pay 5; redis-cli -a «hunter2» get a; sqlcmd -P«x9Y8z7!» -Q go",
		"pay --pass «letmein» --signer «" + hexKey + "» --to ann",
		"pay --key «9xQeWvG816bUx9EPjHmaT23yvVM2ZWbrrpZb9PusVFin» --app «" + strings.Repeat("7e4b", 8) + "»",
		"echo «" + hexKey + "» | wallet import",
		"curl -H 'X-Shop: «" + randomKey + "»' 'https://a.example/pay?k=«" + randomKey + "»&cents=5'",
		"cast send --rpc-url https://node.example/v2/«" + randomKey + "» " + recipient,
		`{"signer":"«` + hexKey + `»","env":{"DB":"«hunter2»"},"to":"` + hexKey + `","amount":"5"}`,
	} {
		want := regexp.MustCompile("«.*?»").ReplaceAllString(call, masked)
		got := Excerpt(strings.NewReplacer("«", "", "»", "").Replace(call))
		if got != want || Excerpt(got) != got {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestWhatAPersonApprovesIsNotMasked(t *testing.T) {
	for _, call := range []string{
		"AMOUNT=1,200.50 TO=ann42x R=" + recipient + " C=cus_NffrFeUfNV2Hib ./pay.sh",
		"AWS_REGION=us-east-1 SIZE=m5.24xlarge STAGE=prod OUT=/tmp/a1b2c3 aws ec2 run-instances --count 3",
		"stripe refunds create --charge ch_3MmlLrLkdIwHu7ix0snN0B15 --amount 90000 --live",
		"pay -a 25 -a25.50 -price 5 -payee ann -p ann@shop.example -w " + recipient,
		"mkdir -p build/out && cp -pr a b && terraform apply -auto-approve && docker run -p 8080:80 shop",
		"solana transfer 9xQeWvG816bUx9EPjHmaT23yvVM2ZWbrrpZb9PusVFin 1.5",
		"bitcoin-cli sendtoaddress bc1p5d7rjq7g6rdk2yhzks9smlaqtedr4dekq08ge8ztwac72sfr9rusxg3297 0.1",
		"sui client pay --recipients " + hexKey + " --amounts 5000000000000000000000",
		"cast send " + recipient + " 0xa9059cbb000000000000000000000000" + recipient[2:] + strings.Repeat("0", 60) +
			"03e8",
		"curl -XPOST https://api.twilio.com/Accounts/AC" + hexKey[2:34] + "/Messages -d To=+15550100 -damount=5",
		"Approval needed for 5 SUI to " + hexKey + ".",
		`{"payTo":"` + hexKey + `","iban":"DE89370400440532013000","idempotency_key":"` + randomKey +
			`","SKU":"pro-1"}`,
	} {
		got := Excerpt(call)
		if got != call {
			t.Errorf("got  %s\nwant %s", got, call)
		}
	}
}
