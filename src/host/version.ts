// The two hosts: current Pi, and @mariozechner/pi-coding-agent 0.73.1. Both answer to the older package name.
import { VERSION } from "@mariozechner/pi-coding-agent";

export const IS_CURRENT = !VERSION.startsWith("0.73.");
