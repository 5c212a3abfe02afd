// Command typecheck checks the types of every package and test for other platforms. It reads source, which is much
// quicker than go vet, since that first compiles every dependency for each platform.
//
//	go run ./tools/typecheck darwin/arm64 windows/amd64
package main

import (
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	for _, platform := range os.Args[1:] {
		goos, goarch, _ := strings.Cut(platform, "/")
		loaded, err := packages.Load(&packages.Config{
			Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedSyntax |
				packages.NeedTypes,
			Env:   append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"),
			Tests: true,
		}, "./...")
		if err != nil {
			log.Fatal(err)
		}
		count := packages.PrintErrors(loaded)
		if count > 0 {
			log.Fatalf("%d errors for %s", count, platform)
		}
	}
}
