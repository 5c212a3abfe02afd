// Command goclient calls a paid API with Go's default client, and prints the answer.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	const body = `{"model":"gpt-4o-mini","messages":[{"role":"user","content":"hi"}],"max_tokens":50}`
	resp, err := http.Post("https://api.openai.com/v1/chat/completions", "application/json", strings.NewReader(body))
	if err == nil {
		_, err = io.Copy(os.Stdout, resp.Body)
	}
	if err != nil {
		log.Fatal(err)
	}
}
