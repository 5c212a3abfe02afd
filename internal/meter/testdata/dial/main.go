// Command dial is built for a 32-bit system. It prints what becomes of two datagrams and a connection to port 443.
package main

import "syscall"

func main() {
	to := &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 32, 1}, Port: 443}
	listener, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	println("listens:", syscall.Bind(listener, to) == nil && syscall.Listen(listener, 1) == nil)
	udp, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM, 0)
	println("sends:", syscall.Sendto(udp, []byte("x"), 0, to) == nil ||
		syscall.Sendmsg(udp, []byte("x"), nil, to, 0) == nil)
	tcp, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	println("connects:", syscall.Connect(tcp, to) == nil)
	peer, _ := syscall.Getpeername(tcp)
	println("is caught:", peer.(*syscall.SockaddrInet4).Port != to.Port)
}
