// The system calls that a confined line may not make, as the classic BPF program that bubblewrap loads.
// A read-only mount does not stop connect() on a Unix socket, and a filter cannot see paths, so none may be opened.
import { constants } from "node:os";

const ARCHITECTURES = new Map([
  ["x64", { audit: 0xc000003e, ioctl: 16, socket: 41, socketpair: 53, keys: [248, 249, 250] }],
  ["arm64", { audit: 0xc00000b7, ioctl: 29, socket: 198, socketpair: 199, keys: [217, 218, 219] }],
]);
const IO_URING_SETUP = 425;
const X32_CALLS = 0x40000000;
const FAMILY = { inet: 2, inet6: 10, netlink: 16 };
const TYPE = { stream: 1, seqpacket: 5, mask: 0xf };
const TERMINAL_INPUT = { TIOCSTI: 0x5412, TIOCLINUX: 0x541c };

/** Offsets in `struct seccomp_data`; an argument's is that of its lower half. */
const FIELD = { call: 0, architecture: 4, first: 16, second: 24 };

type Step = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];
const load = (field: number): Step => [0x20, 0, 0, field];
const mask = (bits: number): Step => [0x54, 0, 0, bits];
const ifEqual = (value: number, ...steps: Step[]): Step[] => [[0x15, 0, steps.length, value], ...steps];
const unlessEqual = (value: number, step: Step): Step[] => [[0x15, 1, 0, value], step];
const ifAtLeast = (value: number, step: Step): Step[] => [[0x35, 0, 1, value], step];
const ifAny = (values: number[], step: Step): Step[] => values.flatMap((value) => ifEqual(value, step));
const ALLOW: Step = [0x06, 0, 0, 0x7fff0000];
const fail = (errno: number): Step => [0x06, 0, 0, 0x50000 + errno];

/** Nothing on a processor whose call numbers are not known here. */
export function seccompFilter(architecture: string = process.arch): Buffer | undefined {
  const calls = ARCHITECTURES.get(architecture);
  if (!calls) return undefined;
  const refuse = fail(constants.errno.EPERM);
  const absent = fail(constants.errno.ENOSYS);
  const steps = [
    // The 32-bit interfaces have other numbers for the same calls.
    load(FIELD.architecture),
    ...unlessEqual(calls.audit, absent),
    load(FIELD.call),
    ...ifAtLeast(X32_CALLS, absent),
    // io_uring opens sockets without these calls, and the kernel's keyrings are the user's own.
    ...ifAny([IO_URING_SETUP, ...calls.keys], absent),
    ...ifEqual(calls.socket, load(FIELD.first), ...ifAny(Object.values(FAMILY), ALLOW), refuse),
    // One of a pair of datagram sockets can still send to any path.
    ...ifEqual(
      calls.socketpair,
      load(FIELD.second),
      mask(TYPE.mask),
      ...ifAny([TYPE.stream, TYPE.seqpacket], ALLOW),
      refuse,
    ),
    ...ifEqual(calls.ioctl, load(FIELD.second), ...ifAny(Object.values(TERMINAL_INPUT), refuse)),
    ALLOW,
  ];
  const program = Buffer.alloc(steps.length * 8);
  steps.forEach(([code, skipIfTrue, skipIfFalse, value], index) => {
    program.writeUInt16LE(code, index * 8);
    program.set([skipIfTrue, skipIfFalse], index * 8 + 2);
    program.writeUInt32LE(value, index * 8 + 4);
  });
  return program;
}
