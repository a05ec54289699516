"""Small charts for tests."""

import io
import tarfile

import yaml

from harness import to_yaml

SHOW_VALUES = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\nvalues: {{ toJson .Values }}\n"


def config_map(name="settings", **data):
    """The values are template text."""
    lines = "".join(f"  {key}: {value}\n" for key, value in data.items())
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n{lines}"


def chart(folder, templates=None, values=None, files=None, **metadata):
    """Writes a chart that is named after its folder. Contents are text, or objects to write as YAML."""
    head = {"apiVersion": "v2", "name": folder.name, "version": "1.0.0", **metadata}
    templates = {"values.yaml": SHOW_VALUES} if templates is None else templates
    contents = {"Chart.yaml": head, **({} if values is None else {"values.yaml": values}), **(files or {})}
    contents |= {f"templates/{name}": content for name, content in templates.items()}
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else to_yaml(content).encode())
    return folder


def archive(folder):
    """The bytes of a chart's .tgz."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.add(folder, yaml.safe_load((folder / "Chart.yaml").read_text())["name"])
    return packed.getvalue()
