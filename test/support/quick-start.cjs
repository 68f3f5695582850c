// Loaded into each process that a test starts. They end too soon for optimised code to repay its compiling, which
// takes a fifth of their time, and Pi 0.73.1 does not turn on Node's compile cache by itself.
require("node:v8").setFlagsFromString("--liftoff-only --no-opt --no-maglev");
require("node:module").enableCompileCache?.();
