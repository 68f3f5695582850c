// Pi draws its editor before it listens to it, so a terminal's driver waits for this notice.
export default function (pi) {
  pi.on("session_start", (_event, ctx) => ctx.ui.notify("Ready for keys"));
}
