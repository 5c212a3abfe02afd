package launch

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
)

// A bundle holds the meter's CA, then this line, then the roots of its source.
const divider = "\n# The roots that were trusted before the meter:\n"

// system stands for the system's roots where the path of a source is expected.
const system = "\x00system"

func trustVariables(dir string, ca []byte, getenv func(string) string) ([]link.Variable, error) {
	sources := [][2]string{
		{"NODE_EXTRA_CA_CERTS", getenv("NODE_EXTRA_CA_CERTS")}, // These two add to the client's own roots.
		{"DENO_CERT", getenv("DENO_CERT")},
		{"SSL_CERT_FILE", cmp.Or(getenv("SSL_CERT_FILE"), system)},
		{"CURL_CA_BUNDLE", cmp.Or(getenv("CURL_CA_BUNDLE"), getenv("SSL_CERT_FILE"), system)},
		{"REQUESTS_CA_BUNDLE", cmp.Or(getenv("REQUESTS_CA_BUNDLE"), getenv("CURL_CA_BUNDLE"), system)},
		{"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", cmp.Or(getenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"), system)},
	}
	// Each of these wins over the ones above, but also over its program's own config, so it is never set anew.
	for _, name := range []string{
		"AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "GIT_SSL_CAINFO", "HTTPLIB2_CA_CERTS",
		"NIX_SSL_CERT_FILE", "PIP_CERT", "npm_config_cafile", "NPM_CONFIG_CAFILE",
	} {
		if source := getenv(name); source != "" {
			sources = append(sources, [2]string{name, source})
		}
	}

	bundles := map[string]string{"": filepath.Join(dir, ownBundle)}
	if err := write(bundles[""], join(ca, nil)); err != nil {
		return nil, err
	}
	var vars []link.Variable
	for _, s := range sources {
		name, source := s[0], s[1]
		if bundles[source] == "" {
			path, err := bundle(dir, source, ca)
			if err != nil {
				return nil, fmt.Errorf("making a bundle for %s: %w", name, err)
			}
			bundles[source] = path
		}
		vars = append(vars, link.Variable{Name: name, Value: bundles[source]})
	}
	return vars, nil
}

// bundle writes the bundle that adds ca to the roots of source, and gives its path.
func bundle(dir, source string, ca []byte) (path string, err error) {
	var roots []byte
	if source == system {
		roots, err = systemRoots()
	} else if source, err = filepath.Abs(source); err == nil {
		if name := filepath.Base(source); isBundle(name) && disk.Same(filepath.Dir(source), dir) {
			path = filepath.Join(dir, name)
			return path, retrust(path, ca)
		}
		roots = readRoots(source)
	}
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(source))
	path = filepath.Join(dir, fmt.Sprintf("trust-%x.pem", sum[:6]))
	return path, write(path, join(ca, roots))
}

// readRoots gives the certificates in a file or a folder of files. What cannot be read gave its client no roots either.
// Only certificates are copied, because a user's file may hold a key as well.
func readRoots(path string) (roots []byte) {
	files := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		files = nil
		for _, entry := range entries {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, _ := os.ReadFile(file)
		const begin, end = "-----BEGIN ", "CERTIFICATE-----"
		for _, block := range bytes.Split(content, []byte(begin))[1:] {
			if last := bytes.LastIndex(block, []byte(end)); last > 0 && bytes.Contains(block[:last], []byte("-----END ")) {
				roots = append(append(append(roots, begin...), block[:last+len(end)]...), '\n')
			}
		}
	}
	return roots
}

func isBundle(name string) bool {
	return strings.HasPrefix(name, "trust-") && strings.HasSuffix(name, ".pem")
}

func join(ca, roots []byte) []byte { return slices.Concat(bytes.TrimSpace(ca), []byte(divider), roots) }

func retrust(path string, ca []byte) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	_, roots, _ := bytes.Cut(old, []byte(divider))
	return write(path, join(ca, roots))
}

// Retrust puts a reissued CA into every bundle in dir, and tells the preloads which domains it is for. A process that
// starts afterwards needs no new variables.
func Retrust(dir string, ca []byte) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if isBundle(entry.Name()) {
			err = errors.Join(err, retrust(filepath.Join(dir, entry.Name()), ca))
		}
	}
	block, _ := pem.Decode(ca)
	if block == nil {
		return errors.New("the meter's CA is not in PEM form")
	}
	cert, parseErr := x509.ParseCertificate(block.Bytes)
	if parseErr != nil {
		return parseErr
	}
	domains := slices.Clone(cert.PermittedDNSDomains)
	for _, addresses := range cert.PermittedIPRanges {
		domains = append(domains, addresses.IP.String())
	}
	slices.Sort(domains)
	return errors.Join(err, writeDomains(dir, domains))
}
