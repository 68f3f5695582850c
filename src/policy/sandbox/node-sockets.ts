// A script for Node's `--require` inside bubblewrap, where no Unix socket can be opened. tsx and many test suites
// listen on one of their own, so it is carried over the sandbox's loopback instead, and its path holds the port.
// This is a convenience and enforces nothing: without it those programs fail with EPERM.

export const NODE_SOCKETS = `"use strict";
const fs = require("node:fs");
const net = require("node:net");
const host = "127.0.0.1";

function pathOf(target) {
  const path = typeof target === "string" ? target : target?.path;
  return typeof path === "string" && Number.isNaN(Number(path)) && path[0] !== "\\0" ? path : undefined;
}

function portAt(path) {
  try {
    return fs.statSync(path).isFile() && Number(/^port (\\d+)$/.exec(fs.readFileSync(path, "utf8"))?.[1]);
  } catch {}
}

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (...args) {
  const path = args[0]?.port === undefined && pathOf(args[0]);
  if (!path) return listen.apply(this, args);
  try {
    fs.writeFileSync(path, "", { flag: "wx" });
  } catch (error) {
    if (error.code === "EEXIST") error.code = "EADDRINUSE";
    process.nextTick(() => this.emit("error", error));
    return this;
  }
  this.prependOnceListener("listening", () => {
    fs.writeFileSync(path, "port " + this.address().port);
    this.address = () => path;
  });
  this.prependOnceListener("close", () => {
    delete this.address;
    fs.rmSync(path, { force: true });
  });
  return listen.call(this, { host, port: 0, exclusive: true }, args.find((arg) => typeof arg === "function"));
};

const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...args) {
  // net.connect() hands its arguments on as one array.
  const [target, listener] = Array.isArray(args[0]) ? args[0] : args;
  const path = pathOf(target);
  const port = path && portAt(path);
  return port ? connect.call(this, { host, port }, listener ?? undefined) : connect.apply(this, args);
};
`;
