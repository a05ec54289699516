"""images, pack, push, packs as a source and mirrors, with two real registries."""

import io
import json
import signal
import tarfile
import threading

import pytest

from builders import annotated, deployment, job
from charts import archive, chart, config_map
from harness import PATIENCE, ROOT, to_yaml
from registries import DOCKER, OCI, Gate, Registry, digest_of, layer, members, skopeo, source_files
from scenario import on_terminal


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("origin")) as server:
        yield server


@pytest.fixture
def site(tmp_path):
    with Registry(tmp_path / "site") as server:
        yield server


@pytest.fixture
def pack(refit, write, tmp_path):
    """Packs a release that uses these images."""

    def run(*images, name="app", flags=(), code=0):
        source = write(f"{name}.yaml", *(deployment(f"web-{index}", image) for index, image in enumerate(images)))
        run.result = refit.json("pack", source, "--to", tmp_path / f"{name}.tar", *flags, code=code)
        return tmp_path / f"{name}.tar"

    return run


def blob_name(content):
    return "blobs/" + digest_of(content).replace(":", "/")


def hook(name, image, events="pre-install,pre-upgrade,pre-rollback"):
    return annotated(job(name, image=image), {"helm.sh/hook": events})


def test_images_says_where_each_is_used(refit, tmp_path):
    setup = {"initContainers": [{"name": "setup", "image": "busybox"}]}
    handed = {"env": [{"name": "RELATED_IMAGE_DB", "value": "postgres:16"}]}
    web = deployment("web", "nginx:1.27", pod=setup, container=handed)
    old = chart(tmp_path / "old", {"web.yaml": web})
    new = chart(
        tmp_path / "new", {"web.yaml": web, "migrate.yaml": hook("migrate", "quay.io/org/migrate:2", "pre-upgrade")}
    )
    assert refit("images", new).out.splitlines() == [
        "docker.io/library/busybox:latest",
        "  Deployment default/web, init container setup",
        "docker.io/library/nginx:1.27",
        "  Deployment default/web, container main",
        "docker.io/library/postgres:16 (inferred)",
        "  Deployment default/web, inferred from spec.template.spec.containers[0].env[0].value",
        "quay.io/org/migrate:2",
        "  Job default/migrate, pre-upgrade hook, container main",
    ]
    assert refit("images", new, "--from", old, "-q").out == "quay.io/org/migrate:2\n"
    [image] = refit.json("images", new, "--from", old).json["images"]
    assert not image["inferred"] and image["uses"][0]["hook"] == ["pre-upgrade"]


@pytest.mark.parametrize("types", [OCI, DOCKER], ids=["oci", "docker"])
@pytest.mark.parametrize("architecture", ["amd64", ["amd64", "arm64"]], ids=["one", "index"])
def test_skopeo_reads_a_pack_and_push_keeps_digests(refit, pack, origin, site, tmp_path, types, architecture):
    image = origin.add("team/web:1", architecture=architecture, types=types)
    path = pack(image)
    skopeo("--override-arch=amd64", "copy", "-q", f"oci-archive:{path}:{image}", f"dir:{tmp_path / 'copy'}")
    own_layer = layer("team/web:1" + ("" if architecture == "amd64" else "amd64"))
    assert (tmp_path / "copy" / digest_of(own_layer)[7:]).read_bytes() == own_layer
    refit("push", path, f"{site.host}/mirror")
    assert site.manifest("mirror/team/web:1") == origin.manifest("team/web:1")


def test_platform_narrows_a_tag_but_not_a_digest(refit, pack, origin, site):
    tagged = origin.add("tagged:1", architecture=["amd64", "arm64"])
    origin.add("pinned:1", architecture=["amd64", "arm64"])
    digest = digest_of(origin.manifest("pinned:1"))
    path = pack(tagged, f"{origin.host}/pinned@{digest}", flags=["--platform", "linux/arm64"])
    assert blob_name(layer("tagged:1amd64")) not in members(path)
    assert "pinned by digest" in pack.result.json["warnings"][0]
    refit("push", path, site.host)
    assert [entry["platform"]["architecture"] for entry in json.loads(site.manifest("tagged:1"))["manifests"]] == [
        "arm64"
    ]
    assert site.manifest(f"pinned@{digest}")
    pack(tagged, flags=["--platform=s390x"], code=2)
    assert "not built for linux/s390x" in pack.result.err


def test_missing_images_are_all_named_unless_they_are_guesses(refit, pack, origin, write, tmp_path):
    assert not pack(f"{origin.host}/gone:1", f"{origin.host}/lost:1", code=2).exists()
    assert "gone:1" in pack.result.err and "lost:1" in pack.result.err
    handed = {"args": [f"--agent-image={origin.host}/gone:1"]}
    source = write(
        "guess.yaml", deployment("web", origin.add("web:1"), container=handed), deployment("b", f"{origin.host}/lost:1")
    )
    flags = ["--exclude-image", f"{origin.host}/lost", "--image", origin.add("extra:1")]
    result = refit.json("pack", source, "--to", tmp_path / "guess.tar", *flags).json
    assert [image["image"] for image in result["images"]] == [f"{origin.host}/extra:1", f"{origin.host}/web:1"]
    assert len(result["warnings"]) == 2


def test_a_shared_layer_travels_once(refit, pack, origin, site):
    base = layer("base", 300_000)
    path = pack(*(origin.add(f"shared-{name}:1", [base, layer(name)]) for name in "abc"))
    assert path.stat().st_size < 2 * len(base)
    assert len(base) < refit.json("push", path, site.host).json["bytesSent"] < 2 * len(base)
    assert refit.json("push", path, site.host).json["bytesSent"] == 0


def test_a_delta_leaves_out_what_the_site_has(refit, pack, origin, site, tmp_path):
    base = layer("base", 300_000)
    steady, moving = origin.add("steady:1"), origin.add("moving:latest")
    first = pack(steady, moving, origin.add("delta:1", [base]), name="first")
    origin.add("moving:latest", [layer("moved")])
    images = steady, moving, origin.add("renamed:2", [base, layer("top")])
    second = pack(*images, name="second", flags=["--from", first])
    assert pack.result.json["imagesAtSite"] == [steady] and blob_name(base) not in members(second)
    assert "push the earlier pack first" in refit("push", second, site.host, code=2).err
    assert not site.repositories()
    refit("push", first, site.host)
    refit("push", second, site.host)
    assert all(site.manifest(name) == origin.manifest(name) for name in ("renamed:2", "moving:latest"))
    pack(*images, name="third", flags=["--from", second])
    assert not pack.result.json["images"]

    by_name = pack(*images, name="named", flags=["--from", tmp_path / "first.yaml"])
    assert pack.result.json["imagesAtSite"] == [moving, steady] and blob_name(base) in members(by_name)


def test_push_goes_on_after_it_was_killed(refit, pack, origin, site):
    large = layer("held", 300_000)
    path = pack(origin.add("resumed:1", [layer("early"), large]))
    stored, killed = threading.Semaphore(0), threading.Event()

    def hold_the_large_one(request):
        if request.command != "PUT":
            return None
        if request.body == large:
            return killed.wait()
        request.forward()
        stored.release()
        return True

    with Gate(site, hold_the_large_one) as gate:
        process = refit.start("push", path, gate.host)
        assert stored.acquire(timeout=PATIENCE) and stored.acquire(timeout=PATIENCE)
        process.kill()
        refit.finish(process, code=-signal.SIGKILL)
        killed.set()
    assert site.manifest("resumed:1") is None
    assert refit.json("push", path, site.host).json["bytesSent"] == len(large)
    assert site.manifest("resumed:1") == origin.manifest("resumed:1")


def test_push_outlasts_a_failed_upload_and_shows_a_bar(refit, pack, origin, site):
    faults = [503, 502, 500, 429]
    path = pack(origin.add("retried:1"))

    # The pauses before the next tries last longer than one tick of the bar.
    with Gate(site, lambda request: request.command == "PUT" and faults and request.answer(faults.pop())) as gate:
        code, shown = on_terminal(refit, "push", path, gate.host)
    assert code == 0 and "pushing [" in shown and not faults
    assert site.manifest("retried:1")


def test_two_images_may_not_meet_under_one_name(refit, pack, origin, site):
    path = pack(origin.add("clash:1"), site.add("clash:1", [layer("other")]))
    assert "both would become" in refit("push", path, f"{site.host}/mirror", code=2).err


def test_a_damaged_pack_is_refused_before_anything_is_written(refit, pack, origin, site, tmp_path):
    whole = pack(origin.add("whole:1")).read_bytes()
    damaged = tmp_path / "damaged.tar"
    cuts = [whole[:length] for length in (300, len(whole) // 2, len(whole) - 1024, len(whole) - 1)]
    flips = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(20, len(whole), 509)]
    for content in cuts + flips:
        damaged.write_bytes(content)
        assert "damaged" in refit("push", damaged, site.host, code=2).err
    assert "damaged" in refit("render", damaged, code=2).err
    assert not site.repositories()


def tar_of(files, mode="w"):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def format_1(path, files, **contents):
    """A pack as docs/airgap.md describes it, made without refit: every later release has to read it."""
    blobs = {}

    def add(media_type, content):
        blobs[blob_name(content)] = content
        return {"mediaType": media_type, "digest": digest_of(content), "size": len(content)}

    contents = {"formatVersion": 1, "entry": "source/app.yaml", "images": [], "borrowed": {}, **contents}
    config = add("application/vnd.refit.pack.contents.v1+json", json.dumps(contents).encode())
    source = add("application/vnd.refit.pack.source.v1.tar+gzip", tar_of(files, "w:gz"))
    release = add(OCI["manifest"], json.dumps({"schemaVersion": 2, "config": config, "layers": [source]}).encode())
    release["annotations"] = {"org.opencontainers.image.ref.name": "refit-release"}
    index = json.dumps({"schemaVersion": 2, "manifests": [release]}).encode()
    ending = {"index.json": index, "index.json.sha256": digest_of(index)[7:].encode()}
    path.write_bytes(tar_of({"oci-layout": b'{"imageLayoutVersion":"1.0.0"}', **blobs, **ending}))
    return path


def test_format_1_is_read_and_a_later_one_is_refused(refit, tmp_path):
    files = {"source/app.yaml": to_yaml(deployment("web")).encode()}
    assert refit("render", format_1(tmp_path / "one.tar", files)).documents == [deployment("web")]
    assert "upgrade refit" in refit("render", format_1(tmp_path / "two.tar", files, formatVersion=2), code=2).err


def test_no_path_leaves_the_packs_folder(refit, write, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    packs = [
        format_1(tmp_path / "up.tar", {"source/../../escaped": b"x"}),
        format_1(tmp_path / "root.tar", {str(temporary / "escaped"): b"x"}),
        format_1(tmp_path / "entry.tar", {}, entry=str(write("outside.yaml", deployment("web")))),
    ]
    for path in packs:
        assert "leads out of its folder" in refit("render", path, env={"TMPDIR": temporary}, code=2).err
    assert not list(temporary.iterdir())


def test_the_sites_values_stay_out_of_the_pack(refit, origin, tmp_path):
    templates = {"a.yaml": config_map(word='{{ required "no word" .Values.word }}')}
    files = {
        "site.yaml": {"word": "hunter2-file"},
        "key.pem": "hunter2-key",
        ".helmignore": "*.env",
        "a.env": "hunter2",
    }
    source = chart(
        tmp_path / "shop", templates, {"word": ""}, files, dependencies=[{"name": "db", "condition": "db.enabled"}]
    )
    chart(source / "charts" / "db", {"db.yaml": deployment("db", f"{origin.host}/absent:1")}, {"enabled": False})
    flags = [
        "-f",
        source / "values.yaml",
        "-f",
        source / "site.yaml",
        f"--set-file=key={source}/key.pem",
        "--set=a=hunter2",
    ]
    result = refit.json("pack", source, "--to", tmp_path / "shop.tar", *flags).json
    assert result["componentsLeftOut"] == ["shop/db"] and len(result["filesLeftOut"]) == 2
    carried = source_files(tmp_path / "shop.tar")
    assert "source/shop/values.yaml" in carried
    assert not any(b"hunter2" in content for content in [*carried.values(), (tmp_path / "shop.tar").read_bytes()])
    [finding] = refit.json("check", tmp_path / "shop.tar", code=1).findings("required-setting")
    assert finding["source"]["file"] == f"{tmp_path}/shop.tar:shop/templates/a.yaml"


def test_a_pack_carries_the_charts_that_it_fetches(refit, helm4, site, tmp_path):
    (tmp_path / "db.tgz").write_bytes(archive(chart(tmp_path / "db", {"a.yaml": config_map("db", a="b")})))
    helm4("push", tmp_path / "db.tgz", f"oci://{site.host}/charts", "--plain-http")
    chart(tmp_path / "common", {"a.yaml": config_map("common", a="b")})
    needs = [
        {"name": "db", "version": "1.x", "repository": f"oci://{site.host}/charts"},
        {"name": "common", "version": "1.0.0", "repository": "file://../common"},
    ]
    sources = [
        [chart(tmp_path / "shop", {}, dependencies=needs), "--dependency-update"],
        [f"oci://{site.host}/charts/db"],
    ]
    expected = [refit("render", *source).out for source in sources]
    for index, source in enumerate(sources):
        refit("pack", *source, "--to", tmp_path / f"{index}.tar")
    site.stop()
    (tmp_path / "common").rename(tmp_path / "moved")
    elsewhere = {"HOME": tmp_path / "elsewhere"}
    assert [refit("render", tmp_path / f"{index}.tar", env=elsewhere).out for index in (0, 1)] == expected


def test_a_pack_carries_any_kind_of_source(refit, write, tmp_path):
    manifest = write("plain/deep/app.yaml", deployment("web"))
    write("plain/.git/config.json", "{}")
    write("base/app.yaml", deployment("web"))
    write("base/kustomization.yaml", {"resources": ["app.yaml"]})
    overlay = write("overlay/kustomization.yaml", {"resources": ["../base"], "namePrefix": "site-"})
    bundle = ROOT / "tests/incidents/3-immutable-selector/bundles/2.4.0"
    for source in ("-", manifest, tmp_path / "plain", overlay, overlay.parent, bundle):
        given = manifest.read_text()
        flags = ["--exclude-image=registry.invalid,localhost:5000", "--to", tmp_path / "any.tar"]
        refit("pack", source, *flags, stdin=given)
        assert not any(".git" in name for name in source_files(tmp_path / "any.tar"))
        assert refit("render", tmp_path / "any.tar", env={"PATH": ""}).out == refit("render", source, stdin=given).out


def test_mirrors_reach_helms_record_and_are_remembered(refit, helm4, api, tmp_path):
    pinned = "@sha256:" + "a" * 64
    templates = {
        "web.yaml": deployment("web", "nginx:1" + pinned),
        "hook.yaml": hook("later", "quay.io/org/tool:1", "test"),
    }
    source = chart(tmp_path / "shop", templates)

    def apply(*flags):
        refit("apply", "shop", source, "--no-wait", *flags)
        return api.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["image"]

    mirrored = "registry.invalid/hub/nginx:1" + pinned
    assert apply("--mirror=*=registry.invalid", "--mirror", "docker.io/library=registry.invalid/hub") == mirrored
    assert mirrored in helm4("get", "manifest", "shop").out
    assert "registry.invalid/org/tool:1" in helm4("get", "hooks", "shop").out
    assert set(refit.json("plan", "shop", source).actions.values()) == {"unchanged"}
    assert apply("--mirror=docker.io/library=") == "registry.invalid/library/nginx:1" + pinned
    refit("rollback", "shop", "--no-wait")
    assert apply() == mirrored


def test_a_site_installs_upgrades_and_rolls_back_from_packs(refit, pods, tmp_path):
    pods.push("seed:1")
    with Registry(tmp_path / "vendor") as vendor:
        for name in ("web:1", "web:2", "migrate:1"):
            unverified = ["--src-tls-verify=false", "--dest-tls-verify=false"]
            skopeo("copy", "-q", *unverified, "docker://localhost:5000/seed:1", f"docker://{vendor.host}/{name}")
        for version in (1, 2):
            web = deployment("web", f"{vendor.host}/web:{version}")
            source = chart(
                tmp_path / "shop", {"web.yaml": web, "hook.yaml": hook("migrate", f"{vendor.host}/migrate:1")}
            )
            refit(
                "pack", source, "--to", tmp_path / f"{version}.tar", *(["--from", tmp_path / "1.tar"] * (version - 1))
            )
    place = f"localhost:5000/{pods.namespace}"

    def running():
        web = pods.get("deployment/web")
        assert web["status"]["readyReplicas"] >= 1
        return web["spec"]["template"]["spec"]["containers"][0]["image"]

    refit("push", tmp_path / "1.tar", place)
    refit("apply", "shop", tmp_path / "1.tar", "--mirror", f"*={place}", "--registry", place)
    assert running() == f"{place}/web:1"
    early = refit.json("apply", "shop", tmp_path / "2.tar", "--registry-timeout=60s", code=1)
    assert f"{place}/web:2" in early.findings("image-unavailable")[0]["message"]
    refit("push", tmp_path / "2.tar", place)
    refit("apply", "shop", tmp_path / "2.tar")
    assert running() == f"{place}/web:2"
    refit("rollback", "shop")
    assert running() == f"{place}/web:1"
