// Preloaded into every Node in a sandbox. Before Node 22.21, fetch ignores the proxy variables.
const DISPATCHER = Symbol.for('undici.globalDispatcher.1');
const builtInFetch = globalThis.fetch;
let isSetUp = false;

function openTunnel(authority, proxy, callback) {
  const { hostname, port } = new URL(proxy);
  const request = require('node:http').request({ hostname, port, method: 'CONNECT', path: authority, agent: false });
  request.on('error', callback);
  request.on('connect', ({ statusCode, statusMessage }, socket) => {
    if (statusCode === 200) return callback(null, socket);
    socket.destroy();
    callback(new Error(statusMessage));
  });
  request.end();
}

/** Calls back once, when the socket is ready or has failed. */
function whenReady(socket, event, callback) {
  let isSettled = false;
  const settle = (error) => {
    if (!isSettled) callback(error ?? null, socket);
    isSettled = true;
  };
  socket.on('error', settle).once(event, settle);
}

function connect({ hostname, protocol, port: namedPort }, callback) {
  const net = require('node:net');
  const isSecure = protocol === 'https:';
  const host = hostname.replace(/^\[|\]$/g, '');
  const port = Number(namedPort) || (isSecure ? 443 : 80);
  const onSocket = (error, socket) => {
    if (error || !isSecure) return callback(error, socket);
    const servername = net.isIP(host) ? undefined : host;
    const secure = require('node:tls').connect({ socket, host, servername, ALPNProtocols: ['http/1.1'] });
    whenReady(secure, 'secureConnect', callback);
  };
  const { http_proxy, no_proxy = '' } = process.env;
  if (!http_proxy || no_proxy.split(',').includes(host)) whenReady(net.connect({ host, port }), 'connect', onSocket);
  else openTunnel(`${net.isIPv6(host) ? `[${host}]` : host}:${port}`, http_proxy, onSocket);
}

/** Waits for the first fetch, since loading Node's HTTP client would slow the start of every program. */
function setUp() {
  isSetUp = true;
  // This loads the client, which then makes its default dispatcher.
  new Headers();
  const Dispatcher = globalThis[DISPATCHER]?.constructor;
  // Any other kind is Node's own proxy support, or the program's choice.
  if (Dispatcher?.name === 'Agent') globalThis[DISPATCHER] = new Dispatcher({ connect });
}

if (builtInFetch) {
  globalThis.fetch = function fetch(...args) {
    if (!isSetUp) setUp();
    return builtInFetch(...args);
  };
}
