package catch

import "golang.org/x/sys/unix"

// x32 marks the calls of programs that have 64-bit registers and 32-bit pointers.
const x32 = 0x40000000

var conventions = []convention{
	native(unix.AUDIT_ARCH_X86_64),
	{unix.AUDIT_ARCH_X86_64, 4, numbers{
		connect: x32 + 42, sendto: x32 + 44, sendmsg: x32 + 518, sendmmsg: x32 + 538, prctl: x32 + 157,
		ringSetup: x32 + 425, ringEnter: x32 + 426,
	}},
	{unix.AUDIT_ARCH_I386, 4, numbers{
		connect: 362, sendto: 369, sendmsg: 370, sendmmsg: 345, socketcall: 102, prctl: 172,
		ringSetup: 425, ringEnter: 426,
	}},
}
