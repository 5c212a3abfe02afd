package launch

import (
	"encoding/pem"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

func systemRoots() (roots []byte, err error) {
	store, err := windows.CertOpenSystemStore(0, windows.StringToUTF16Ptr("ROOT"))
	if err != nil {
		return nil, fmt.Errorf("opening the system's root certificates: %w", err)
	}
	defer func() { _ = windows.CertCloseStore(store, 0) }()
	var cert *windows.CertContext
	for {
		// Each call frees the certificate that it is given, and the last gives nil.
		cert, _ = windows.CertEnumCertificatesInStore(store, cert)
		if cert == nil {
			return roots, nil
		}
		roots = append(roots,
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: unsafe.Slice(cert.EncodedCert, cert.Length)})...)
	}
}
