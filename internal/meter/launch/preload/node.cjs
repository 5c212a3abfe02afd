// vaduno-hook's meter loads this file into Node.js through NODE_OPTIONS, because most of Node's clients ignore HTTPS_PROXY.
// fetch, undici, node:https and node:http2 all open their connections with tls.connect. This file wraps that one function,
// so that a connection to a paid host goes through the meter. Every other connection is left as it was.
"use strict";

const fs = require("node:fs");
const net = require("node:net");
const { Duplex } = require("node:stream");
const tls = require("node:tls");

/** @param {string} name a file beside this one */
function read(name) {
  return fs.readFileSync(`${__dirname}/${name}`, "latin1");
}

/** @type {string[] | undefined} */
let domains;

/** @param {string} host */
function isPaid(host) {
  domains ??= read("domains.txt").split("\n").filter(Boolean);
  const name = `.${host.toLowerCase().replace(/\.$/, "")}`;
  return domains.some((domain) => name.endsWith(`.${domain}`));
}

/**
 * Opens a tunnel through the meter. The stream can be used at once: it holds writes back until the meter has answered.
 * @param {URL} meter
 * @param {string} target the host and the port
 */
function tunnel(meter, target) {
  const raw = net.connect({ host: meter.hostname.replace(/^\[|\]$/g, ""), port: Number(meter.port), noDelay: true });
  const password = Buffer.from(decodeURIComponent(`${meter.username}:${meter.password}`)).toString("base64");
  raw.write(`CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\nProxy-Authorization: Basic ${password}\r\n\r\n`);

  const stream = new Duplex({
    read: () => void raw.resume(),
    write: (chunk, _, done) => void raw.write(chunk, done),
    final: (done) => void raw.end(done),
    destroy(error, done) {
      raw.destroy();
      done(error);
    },
  });
  stream.cork();

  // A TLS server never speaks first, so nothing follows the meter's answer until the stream is uncorked.
  let answer = "";
  let open = false;
  raw.on("data", (/** @type {Buffer} */ chunk) => {
    if (open) {
      if (!stream.push(chunk)) raw.pause();
      return;
    }
    answer += chunk.toString("latin1");
    if (!answer.includes("\r\n\r\n")) return;
    open = /^HTTP\/1\.[01] 200/.test(answer);
    if (open) stream.uncork();
    else raw.destroy(new Error(`vaduno: the meter refused a connection to ${target}: ${answer.split("\r\n")[0]}`));
  });
  raw.on("end", () => {
    if (open) stream.push(null);
    else raw.destroy(new Error(`vaduno: the meter closed a connection to ${target}`));
  });
  return { raw, stream };
}

/**
 * Gathers the arguments of tls.connect, which are ([port, [host]], [options], [listener]).
 * @param {unknown[]} args
 * @returns {tls.ConnectionOptions}
 */
function optionsOf(args) {
  const [first, second] = args;
  const options = args.find((arg) => typeof arg === "object");
  if (typeof first === "object") return { ...options };
  return { port: Number(first), ...(typeof second === "string" && { host: second }), ...options };
}

/** @param {URL} meter */
function install(meter) {
  const connect = tls.connect;
  /** @param {unknown[]} args */
  tls.connect = function (...args) {
    const options = optionsOf(args);
    const host = options.host || (options.socket ? options.servername : "localhost");
    if (!host || !isPaid(host)) return Reflect.apply(connect, this, args);

    const listener = /** @type {(() => void) | undefined} */ (args.find((arg) => typeof arg === "function"));
    // A client's own list of roots replaces NODE_EXTRA_CA_CERTS.
    if (options.ca) options.ca = [options.ca, read("trust-meter.pem")].flat();
    // A client that brings its socket has been to a proxy already.
    if (options.socket || options.path || !options.port) return connect(options, listener);

    const { raw, stream } = tunnel(meter, `${net.isIPv6(host) ? `[${host}]` : host}:${options.port}`);
    const socket = connect({ ...options, socket: stream }, listener);
    if (options.timeout) socket.setTimeout(options.timeout);
    raw.on("error", (error) => socket.destroy(error));
    socket.on("close", () => raw.destroy());
    // A pool unrefs its idle sockets, so that they do not keep the process alive.
    socket.ref = () => (raw.ref(), socket);
    socket.unref = () => (raw.unref(), socket);
    return socket;
  };
}

if (process.env.VADUNO_METER) install(new URL(process.env.VADUNO_METER));
