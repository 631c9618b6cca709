"""Podman with its own settings and storage, and the project's image built with it."""

import ast
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import docker

import mcm
from tests.support.servers import TOOLS, program, serving

PYTHON = (TOOLS.parent / ".python-version").read_text().strip()
BASE_IMAGE = f"localhost/base:{PYTHON}"
TAG = f"localhost/mcm:{mcm.__version__}"

CONTAINERS_CONF = """
[containers]
netns = "host"
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "{state}/tmp"
"""
STORAGE_CONF = """
[storage]
driver = "overlay"
graphroot = "{state}/layers"
runroot = "{short}"
[storage.options.overlay]
skip_mount_home = "true"
"""


class Podman:
    """Layers stay in .tools, so that only the first run installs the dependencies."""

    def __init__(self):
        self.state = TOOLS.resolve() / "podman"
        self.state.mkdir(exist_ok=True)
        # Podman refuses a long path here.
        short = f"/run/mcm-test-{self.state.stat().st_ino}"
        self.environment = dict(os.environ)
        for variable, text in (
            ("CONTAINERS_CONF", CONTAINERS_CONF),
            ("CONTAINERS_STORAGE_CONF", STORAGE_CONF),
        ):
            file = self.state / f"{variable.lower()}.toml"
            file.write_text(text.format(state=self.state, short=short))
            self.environment[variable] = str(file)

    def call(self, tool, *arguments):
        done = subprocess.run(
            [program(tool), *map(str, arguments)],
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout.strip()

    def build_image(self):
        """Build the Dockerfile on a local base, and return the image's name with its digest."""
        if not self.call("podman", "images", "-q", BASE_IMAGE):
            self.call("podman", "import", "-q", TOOLS / f"base-{PYTHON}.tar", BASE_IMAGE)
        self.call(
            "buildah",
            *("build", "--isolation=chroot", "--layers", "--force-rm", "--pull-never"),
            *("--network=host", f"--build-arg=BASE_IMAGE={BASE_IMAGE}", f"--tag={TAG}"),
            *_host_pip_options(self.state / "pip.conf"),
            TOOLS.parent,
        )
        self.call("podman", "image", "prune", "-f")
        return f"{TAG}@{self.call('podman', 'image', 'inspect', '--format={{.Digest}}', TAG)}"

    @contextmanager
    def service(self, folder):
        """Yield the address of a Docker-compatible API. Its containers end with the block."""
        address = f"unix://{folder}/podman.sock"
        command = [program("podman"), "system", "service", "--time=0", address]

        def ready():
            return (folder / "podman.sock").exists() and docker.APIClient(address, "1.41").ping()

        try:
            with serving(command, folder / "podman.log", ready, env=self.environment):
                yield address
        finally:
            self.call("podman", "rm", "--all", "--force", "--time=0")


def _host_pip_options(pip_conf):
    """Let the build find packages where this machine's pip does, local folders included."""
    listing = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    settings = {}
    for line in listing.splitlines():
        key, value = line.split("=", 1)
        settings.setdefault(key.rsplit(".", 1)[1], ast.literal_eval(value))
    options, lines = [f"--secret=id=pip,src={pip_conf}"], ["[global]", "timeout = 180"]
    if "cert" in settings:
        options.append(f"--secret=id=ca,src={settings['cert']}")
        lines.append("cert = /run/secrets/ca")
    for key in settings.keys() & {"index-url", "extra-index-url", "find-links"}:
        lines.append(f"{key} = {' '.join(settings[key].split())}")
        for place in map(urlsplit, settings[key].split()):
            if place.scheme in ("", "file") and Path(place.path).is_dir():
                # An index links to files that lie beside it.
                folder = Path(place.path) if key == "find-links" else Path(place.path).parent
                options.append(f"--volume={folder}:{folder}:ro")
    pip_conf.write_text("\n".join(lines) + "\n")
    return options
