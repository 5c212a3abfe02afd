package actor

import (
	"os/user"

	"golang.org/x/sys/windows"
)

// OfProcess gives the account that this process runs as, and whether it owns the home.
func OfProcess(home string) Actor {
	u, err := user.Current()
	if err != nil {
		return Actor{}
	}
	a := Actor{Name: u.Username}
	security, err := windows.GetNamedSecurityInfo(home, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return a
	}
	owner, _, err := security.Owner()
	if err != nil {
		return a
	}
	// The owner is the user, or else a group, as for a folder that an administrator made.
	member, _ := windows.Token(0).IsMember(owner)
	a.Owner = owner.String() == u.Uid || member
	return a
}
