package meterctl

import (
	"errors"
	"net"
	"os"
	"time"
)

// socket is a UDP socket that is connected to a port on loopback.
type socket struct{ conn *net.UDPConn }

func dial(port uint16) (socket, error) {
	conn, err := net.DialUDP("udp", nil, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
	return socket{conn}, err
}

func (s socket) send(datagram []byte) error {
	_, err := s.conn.Write(datagram)
	return err
}

// receive gives no bytes and no error if nothing came within a [Pulse].
func (s socket) receive(buffer []byte) (int, error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(Pulse))
	n, err := s.conn.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return 0, nil
	}
	return n, err
}

func (s socket) close() { _ = s.conn.Close() }
