// Command release builds the archives, the Debian packages and their checksums. Run it from the top of the repository:
//
//	go run ./tools/release 1.0.0
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
)

func main() {
	out := flag.String("out", "dist", "the folder to write to")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64", "what to build for")
	flag.Parse()
	log.SetFlags(0)
	version := strings.TrimPrefix(flag.Arg(0), "v")
	if flag.NArg() != 1 || !regexp.MustCompile(`^\d[\w.+~-]*$`).MatchString(version) {
		log.Fatal("usage: go run ./tools/release [-out DIR] [-platforms LIST] VERSION, such as 1.0.0")
	}
	if err := release(*out, version, strings.Split(*platforms, ",")); err != nil {
		log.Fatal(err)
	}
}

func release(out, version string, platforms []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	write := func(name string, data []byte, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Println(filepath.Join(out, name))
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
		return os.WriteFile(filepath.Join(out, name), data, 0o644)
	}
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		files, err := contents(goos, goarch, version)
		if err != nil {
			return err
		}
		name, pack := fmt.Sprintf("vaduno-hook_%s_%s_%s.tar.gz", version, goos, goarch), tarball
		if goos == "windows" {
			name, pack = strings.TrimSuffix(name, "tar.gz")+"zip", zipped
		}
		data, err := pack(files)
		if err = write(name, data, err); err == nil && goos == "linux" {
			data, err = deb(files, version, goarch)
			err = write(fmt.Sprintf("vaduno-hook_%s_%s.deb", version, goarch), data, err)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

// contents gives the two programs and the manual.
func contents(goos, goarch, version string) (files tree, err error) {
	dir, err := os.MkdirTemp("", "release")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := build.Into(dir, goos, goarch, version, build.Programs()...); err != nil {
		return nil, err
	}
	programs, _ := filepath.Glob(filepath.Join(dir, "*"))
	pages, _ := filepath.Glob("docs/*")
	files = tree{}
	for _, path := range append(pages, "README.md", "SECURITY.md", "LICENSE") {
		err = errors.Join(err, files.read(filepath.ToSlash(path), path, 0o644))
	}
	for _, path := range programs {
		err = errors.Join(err, files.read(filepath.Base(path), path, 0o755))
	}
	return files, err
}
