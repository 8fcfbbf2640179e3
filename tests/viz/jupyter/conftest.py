"""A real JupyterLab on the loopback address, seen through the system's headless Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 120
expect.set_options(timeout=1000 * PATIENCE)
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    # Otherwise only the cells in view are in the page.
    "notebook-extension/tracker": {"windowingMode": "none"},
}


class Lab:
    def __init__(self, folder, url, token, browser):
        self.folder, self.url, self.token, self.browser = folder, url, token, browser
        self.outside_requests = []

    def run(self, name, cells, height=1400):
        """Open a notebook of these cells, run them all, and return the page."""
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / f"{name}.ipynb")
        page = self.browser.new_page(viewport={"width": 1300, "height": height})
        page.set_default_timeout(1000 * PATIENCE)
        page.route(lambda url: not url.startswith(self.url), self._refuse)
        page.goto(f"{self.url}doc/workspaces/{name}/tree/{name}.ipynb?token={self.token}")
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle'")
        page.evaluate("() => { jupyterapp.shell.collapseLeft() }")
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
        return page

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    chromium = shutil.which("chromium")
    assert chromium, "This test needs Chromium: apt-get install chromium"
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    for name, values in SETTINGS.items():
        file = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    homes = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | dict.fromkeys(homes, str(folder / "home"))
    environment |= {"JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"), "JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += ["--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    command += ["--LabApp.extension_manager=readonly", "--log-level=ERROR"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            url = _address(server, folder / "home" / f"jpserver-{server.pid}.json")
            with sync_playwright() as playwright:
                yield Lab(folder, url, token, playwright.chromium.launch(executable_path=chromium))
        finally:
            server.terminate()


def _address(server, file):
    deadline = time.monotonic() + PATIENCE
    while not (file.exists() and file.read_text().endswith("}")):
        assert server.poll() is None, "JupyterLab ended before it served."
        assert time.monotonic() < deadline, "JupyterLab did not start."
        time.sleep(0.2)
    return json.loads(file.read_text())["url"]
