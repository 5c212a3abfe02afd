package server

// Routes gives each route's pattern and the roles that may use it.
func (s *Server) Routes() map[string][]string {
	roles := map[string][]string{}
	for _, r := range s.routes() {
		roles[r.pattern] = r.roles
	}
	return roles
}
