"""Uses sockets as programs do. The first argument names a function, which gets the others."""
import ctypes, errno, fcntl, os, select, signal, socket, ssl, struct, sys, threading
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOL_SOCKET, SO_ERROR

libc = ctypes.CDLL(None, use_errno=True)
CHAT = b'{"model":"gpt-4o","service_tier":"default","max_tokens":1000,"messages":[{"role":"user","content":"hi"}]}'


def outcome(action, *args):
    try:
        action(*args)
        return "ok"
    except OSError as e:
        return errno.errorcode.get(e.errno, str(e))


def result(s):
    select.select([], [s], [])
    return errno.errorcode.get(s.getsockopt(SOL_SOCKET, SO_ERROR), "ok")


def connected(address, blocks=True, prepare=lambda s: None):
    s = socket.socket(AF_INET6 if ":" in address else AF_INET)
    prepare(s)
    s.settimeout(None if blocks else 60)
    s.connect((address, 443))
    return s


def chat(s, name="api.openai.com"):
    with ssl.create_default_context().wrap_socket(s, server_hostname=name) as tls:
        tls.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nHost: api.openai.com\r\nAuthorization: Bearer made-up\r\n"
                    b"Content-Type: application/json\r\nConnection: close\r\n"
                    b"Content-Length: %d\r\n\r\n%s" % (len(CHAT), CHAT))
        print(tls.makefile("rb").read().split()[1].decode(), end=" ", flush=True)


def pay(address):
    for to in address, "::ffff:" + address, "::1":
        chat(connected(to))
        chat(connected(to, blocks=False))
    thread = threading.Thread(target=lambda: chat(connected(address)))
    thread.start()
    thread.join()
    chat(connected(address), "API.OpenAI.com")
    chat(connected(address, prepare=lambda s: s.bind(("127.0.0.9", 0))))
    chat(connected(address, prepare=lambda s: [s.setsockopt(6, option, 1) for option in (30, 34)]))  # Fast Open
    libc.prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
    chat(connected(address))


def sneak(address):
    to, udp = (address, 443), lambda: socket.socket(AF_INET, SOCK_DGRAM)
    s = udp()
    print("connected UDP", outcome(s.connect, to), outcome(s.send, b"x"))
    print("UDP", outcome(udp().sendto, b"x", to), outcome(udp().sendmsg, [b"x"], [], 0, to))
    family, host = struct.pack("H", AF_INET), socket.inet_aton(address)
    names = [ctypes.create_string_buffer(family + struct.pack("!H", port) + host, 16) for port in (53, 443)]
    headers = b"".join(struct.pack("PP48x", ctypes.addressof(name), 16) for name in names)
    s = udp()
    print("many", [libc.sendmmsg(s.fileno(), ctypes.create_string_buffer(headers), n, 0) for n in (1, 2)])
    print("other UDP", outcome(udp().sendto, b"x", (address, 53)))
    print("fast open", outcome(socket.socket().sendto, b"x", socket.MSG_FASTOPEN, to))
    libc.syscall(425, 1, ctypes.create_string_buffer(120))
    print("io_uring", errno.errorcode[ctypes.get_errno()])


def listener(address, backlog=8):
    return socket.create_server((address, 443), backlog=backlog)


def free(address):
    """Prints the same with and without the catch."""
    print("refused", outcome(connected, address), outcome(connected, address, False))
    print("unreachable", outcome(connected, "192.0.2.1"), outcome(connected, "2001:db8::1", False))
    with listener(address) as server:
        s, (peer, _) = connected(address), server.accept()
        peer.sendall(b"SSH-2.0-first")
        print(s.recv(99), os.get_blocking(s.fileno()), outcome(s.connect, (address, 443)))
        s.sendall(b"S")
        s.shutdown(socket.SHUT_WR)
        print(peer.makefile("rb").read())
        peer.sendall(b"last")
        peer.close()
        print(s.makefile("rb").read())
    with listener(address, 0) as server:  # Once its queue is full, it answers nobody.
        first, slow, blocked = connected(address), socket.socket(), socket.socket()
        slow.setblocking(False)
        print("slow", outcome(slow.connect, (address, 443)), outcome(slow.connect, (address, 443)))
        print("writable", select.select([], [slow], [], 0.1)[1])
        server.accept()
        print("answered late", result(slow))
        slow.send(b"late")
        failing = socket.socket()
        failing.setblocking(False)
        failing.connect_ex((address, 443))
        signal.signal(signal.SIGALRM, lambda *_: server.close())
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        print("refused late", outcome(blocked.connect, (address, 443)), result(failing))
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as s:
        print("another port", s.getpeername() == server.getsockname())
    a, b = socket.socketpair()
    socket.send_fds(a, [b"unix"], [0])
    print(socket.recv_fds(b, 9, 1)[0])


def crowd(address):
    server, echoed = listener(address, 1024), []

    def serve():
        while True:
            with server.accept()[0] as peer:
                peer.send(peer.recv(99))

    def ask(client):
        for n in range(50):
            word = b"%d.%d" % (client, n)
            with connected(address, blocks=n % 2) as s:
                s.send(word)
                echoed.append(s.recv(99) == word)

    threading.Thread(target=serve, daemon=True).start()
    clients = [threading.Thread(target=ask, args=[client]) for client in range(16)]
    for step in threading.Thread.start, threading.Thread.join:
        for client in clients:
            step(client)
    print(sum(echoed), "echoed")


def alone():
    """Talks to itself in a network namespace of its own."""
    fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # It brings loopback up.
    with listener("127.0.0.1") as server, connected("127.0.0.1") as s:
        s.send(b"alone")
        print(server.accept()[0].recv(9).decode())


def docker():
    with socket.socket(AF_UNIX) as server, socket.socket(AF_UNIX) as s:
        server.bind("docker.sock")
        server.listen()
        print(outcome(s.connect, "docker.sock"))


def upload(address):
    connected(address).sendall(b"x" * 3_000_000)


globals()[sys.argv[1]](*sys.argv[2:])
