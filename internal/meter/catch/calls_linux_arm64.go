package catch

import "golang.org/x/sys/unix"

var conventions = []convention{
	native(unix.AUDIT_ARCH_AARCH64),
	{unix.AUDIT_ARCH_ARM, 4, numbers{
		connect: 283, sendto: 290, sendmsg: 296, sendmmsg: 374, prctl: 172, ringSetup: 425, ringEnter: 426,
	}},
}
