// Command goclient posts its second argument to the address in its first, and prints the answer.
// With a third argument it uses a transport of its own, which knows no proxy.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	if len(os.Args) > 3 {
		http.DefaultClient.Transport = &http.Transport{}
	}
	resp, err := http.Post(os.Args[1], "application/json", strings.NewReader(os.Args[2]))
	if err == nil {
		_, err = io.Copy(os.Stdout, resp.Body)
	}
	if err != nil {
		log.Fatal(err)
	}
}
