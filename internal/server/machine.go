package server

import (
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/owner/doctor"
)

// A server without a team runs on the machine that it guards, so it can tell the dashboard about that machine too.

// status adds whether the hook is known to be off in the folder that the server was started in, as the status command does.
func (s *Server) status(r *request) (any, error) {
	status, err := s.visibleStatus(r)
	return struct {
		*budget.Status
		Off bool `json:"off,omitzero"`
	}{&status, s.Team == nil && doctor.Off(s.Home, ".", false) != ""}, err
}

// homeFlag gives the folder that a command on this machine needs as --home, or "" if it needs none.
func (s *Server) homeFlag() string {
	user, _ := os.UserHomeDir() // Without one, the home is named.
	if s.Team != nil || disk.Same(s.Home, filepath.Join(user, ".vaduno")) {
		return ""
	}
	return s.Home
}
