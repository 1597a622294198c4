"""`make test-images`: builds Compose's images, and runs its commands inside them to a scored run.

It takes minutes, so its name keeps it out of the other targets. The containers share the host's network, on
free loopback ports, and use a local PostgreSQL. docs/deploy.md lists the variables that it reads.
"""

import json
import os
import shlex
import shutil
import subprocess
from functools import partial

import pytest

from tests.deploy.compose import compose_services, network_of, published_gateway, servers, start
from tests.deploy.containers import Network
from tests.support.programs import REPOSITORY

FROM_THE_SHELL = {
    name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "HF_TOKEN", "SAMPLE_"))
}


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


class Docker:
    program = "docker"
    build = ("docker", "build")
    remove = ("docker", "rm", "--force")
    inspect = ("docker", "image", "inspect", "--format={{index .Config.Entrypoint 0}}")

    def create(self, image, mounts):
        """A container that runs nothing yet, and the command that runs something in it."""
        idle = ("--detach", "--network=host", "--no-healthcheck", "--entrypoint=sleep", image, "infinity")
        return output_of("docker", "run", *mounts, *idle), ("docker", "exec")


class Buildah:
    program = "buildah"
    # Only Docker's format keeps a health check.
    build = ("buildah", "build", "--format=docker", "--layers")
    remove = ("buildah", "rm")
    inspect = ("buildah", "inspect", "--type=image", "--format={{index .Docker.Config.Entrypoint 0}}")

    def create(self, image, mounts):
        return output_of("buildah", "from", "--pull-never", image), (
            "buildah",
            "run",
            "--network=host",
            *mounts,
        )


class NetworkOfImages(Network):
    """Paths stay as Compose gives them, so each folder has the owner that the image gave it."""

    def __init__(self, engine, images, containers, folder, stack):
        super().__init__(containers, folder, stack)
        self._engine, self._images, self._created = engine, images, {}

    def output_in(self, name, *command):
        container, runner = self._container(name)
        return output_of(*runner, container, *command)

    def _command(self, name, arguments, more):
        container, runner = self._container(name)
        own = {key: self._with_addresses(value) for key, value in self.containers[name].environment.items()}
        variables = FROM_THE_SHELL | own | more
        entry_point = output_of(*self._engine.inspect, self._images[name])
        flags = [f"--env={key}={value}" for key, value in variables.items()]
        return [*runner, *flags, container, entry_point, *map(self._with_addresses, arguments)], dict(
            os.environ
        )

    def _container(self, name):
        if name not in self._created:
            self.mount(name)
            mounts = [f"--volume={self.path(name, file)}:{file}:ro" for file in self.containers[name].files]
            self._created[name] = self._engine.create(self._images[name], mounts)
            self._stack.callback(output_of, *self._engine.remove, self._created[name][0])
        return self._created[name]


@pytest.fixture
def engine():
    """Docker's client may be there without an engine."""
    for each in (Docker(), Buildah()):
        if (
            shutil.which(each.program)
            and not subprocess.run([each.program, "info"], capture_output=True).returncode
        ):
            return each
    pytest.fail("start Docker, or install buildah", pytrace=False)


def build(engine, services):
    """The image of each service that has a `build`."""
    wanted = {name: service["build"] for name, service in services.items() if "build" in service}
    for target, how in {how["target"]: how for how in wanted.values()}.items():
        flags = shlex.split(os.environ.get("IMAGE_BUILD_FLAGS", ""))
        where = (
            "--file",
            how["dockerfile"],
            "--target",
            target,
            "--tag",
            f"tacit-test-{target}",
            how["context"],
        )
        subprocess.run([*engine.build, *flags, *where], cwd=REPOSITORY, check=True)
    return {name: f"tacit-test-{how['target']}" for name, how in wanted.items()}


def test_composes_commands_score_the_sample_inside_the_images(engine, postgres_server, tmp_path, stack):
    services = compose_services("cpu", **FROM_THE_SHELL)
    images = build(engine, services)
    print(f"\n==== Built with {engine.program}")
    for image in sorted(set(images.values())):
        print(image, output_of(engine.program, "images", "--format={{.Size}}", image))

    network = network_of(services, tmp_path, stack, partial(NetworkOfImages, engine, images))
    programs = start(services, network, postgres_server)
    for name in servers(services):
        assert network.output_in(name, "id", "-u") == "10001"
        print(f"{name} is healthy, as user 10001: tacit", *services[name]["command"])
    address = f"the console is at {services['gateway']['environment']['TACIT_CONSOLE_URL']}"
    assert address in programs["gateway"].log.read_text()

    sample = network.run("sample")
    print("$ tacit", *services["sample"]["command"])
    print(sample.stdout)
    assert sample.returncode == 0, sample.stderr
    report = json.loads(network.output_in("sample", "cat", "sample/report.json"))
    assert all(row["scored"] == sum(row["outcomes"].values()) > 0 for row in report["results"])

    with published_gateway(services, network) as gateway:
        served = gateway.get(f"/v1/{report['run']}/report").json()
        assert [row["accuracy"] for row in served["results"]] == [
            row["accuracy"] for row in report["results"]
        ]
        for page in ("/", f"/{report['run']}"):
            assert report["model"] in gateway.get(page).raise_for_status().text
    print(f"The gateway serves {report['run']}'s page and the same scores, and its log says: {address}")
