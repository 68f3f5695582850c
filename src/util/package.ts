import { fileURLToPath } from "node:url";

/** This package's folder. The source and the built code both lie two levels below it. */
export const PACKAGE_ROOT = fileURLToPath(new URL("../..", import.meta.url));
