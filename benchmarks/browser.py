"""Pages in the system's Chromium and Firefox, with no network."""

import contextlib
import functools
import http.server
import json
import queue
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")


@contextlib.contextmanager
def open_page(server=None):
    """It can reach only files, and what `serving` gave."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        near = ("file:", "data:", *([f"http://127.0.0.1:{server.server_port}/"] if server else []))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, problems = (
            browser.new_page(viewport={"width": 1200, "height": 760}, offline=not server),
            [],
        )
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith(near) or problems.append(r.url))
        page.set_default_timeout(20_000)
        yield page
        browser.close()
    assert not problems, problems


class _Files(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(404)
        if self.path == "/result":
            self.server.results.put(json.loads(body))

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    """Serves a folder on loopback. What a page posts to /result is put in `results`."""
    handler = functools.partial(_Files, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.results = queue.SimpleQueue()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _firefox(profile, port):
    """Its own requests go to our server, as a proxy that refuses them."""
    settings = {"network.proxy.type": 1, "network.proxy.failover_direct": False}
    for scheme in ("http", "ssl"):
        settings |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": port}
    settings |= {"network.proxy.allow_bypass": False, "network.dns.disabled": True}
    settings |= {"network.connectivity-service.enabled": False}
    lines = (f"user_pref({json.dumps(list(each))[1:-1]});\n" for each in settings.items())
    Path(profile, "user.js").write_text("".join(lines))
    return [FIREFOX, "--headless", "--no-remote", "--profile", profile]


def run_module(browser, folder, body):
    """What an async function gives on a page in that folder, in "chromium" or "firefox"."""
    Path(folder, "run.html").write_text(f"""<!doctype html><body><script type="module">
      const result = await (async () => {{ {body} }})().then((value) => ({{ value }}), String);
      fetch("/result", {{ method: "POST", body: JSON.stringify(result) }});</script>""")
    with serving(folder) as server, contextlib.ExitStack() as stack:
        address = f"http://127.0.0.1:{server.server_port}/run.html"
        if browser == "chromium":
            stack.enter_context(open_page(server)).goto(address)
        else:
            profile = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            command, quiet = [*_firefox(profile, server.server_port), address], subprocess.DEVNULL
            process = stack.enter_context(subprocess.Popen(command, stdout=quiet, stderr=quiet))
            stack.callback(process.terminate)
        result = server.results.get(timeout=120)
    assert isinstance(result, dict), result
    return result["value"]
