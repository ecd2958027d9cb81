"""Stand-ins for tailscale and ngrok. Each notes its pid and arguments, and prints what the real one does."""

_PROGRAM = """
import os, pathlib, sys, time
with pathlib.Path(__file__).with_name("runs").open("a") as file:
    print(os.getpid(), *sys.argv[1:], file=file)
url = sys.argv[sys.argv.index("--url") + 1] if "--url" in sys.argv else {url!r}
print({output!r}.format(url=url, origin=sys.argv[2]), flush=True)
time.sleep(300)
"""
_TAILSCALE = "Available on the internet:\n\n{url}/\n|-- proxy {origin}\n\nPress Ctrl+C to exit."
_NGROK = (
    't=2026-01-01T00:00:00+0000 lvl=info msg="starting web service" obj=web addr=127.0.0.1:4040\n'
    't=2026-01-01T00:00:01+0000 lvl=info msg="started tunnel" obj=tunnels name=command_line'
    " addr={origin} url={url}"
)

# Each program's source, and the URL that it announces.
LASTING = {
    name: (_PROGRAM.format(url=url, output=output), url)
    for name, output, url in (
        ("tailscale", _TAILSCALE, "https://stand-in.tail0000.ts.net"),
        ("ngrok", _NGROK, "https://stand-in.ngrok-free.dev"),
    )
}
