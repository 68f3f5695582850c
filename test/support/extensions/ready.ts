// Tells a terminal's driver when Pi takes keys, and when its screen is whole.
const [FRAME_START, FRAME_END] = ["\x1b[?2026h", "\x1b[?2026l"];
const title = (text) => `\x1b]2;${text}\x07`;

// Pi asks the terminal to show each frame at once, but tmux gives out half of one. Its title says when it would.
const write = process.stdout.write.bind(process.stdout);
const marked = (text) =>
  text.replaceAll(FRAME_START, title("drawing") + FRAME_START).replaceAll(FRAME_END, FRAME_END + title("drawn"));
process.stdout.write = (data, ...more) => write(typeof data === "string" ? marked(data) : data, ...more);

export default function (pi) {
  // Pi draws its editor before it listens to it.
  pi.on("session_start", (_event, ctx) => ctx.ui.notify("Ready for keys"));
}
