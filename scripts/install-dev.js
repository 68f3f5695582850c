// What the tests, the checks and the benchmarks need.
import { installLocked } from "./install.js";

installLocked({ dev: true });
