package host

// Installer puts the hook into a host's settings, and knows how it could be taken out.
type Installer interface{}
