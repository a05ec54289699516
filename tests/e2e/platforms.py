"""Small platforms for tests."""

import yaml

from charts import chart, config_map
from harness import to_yaml

SHOWN = config_map("{{ .Release.Name }}", version='"{{ .Chart.Version }}"', values="{{ toJson .Values | quote }}")


class Platform:
    """A folder with a refit.yaml, and charts that show their version and values in a ConfigMap."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.path = folder / "refit.yaml"
        self.lock = folder / "refit.lock"

    def chart(self, name, version="1.0.0", *objects, **metadata):
        """Gives the chart's path in the platform."""
        templates = {"shown.yaml": SHOWN, **{f"{index}.yaml": item for index, item in enumerate(objects)}}
        chart(self.folder / version / name, templates, version=version, **metadata)
        return f"{version}/{name}"

    def save(self, components, **fields):
        """A component with no source gets a chart of its name."""
        whole = {
            name: own if "source" in own else {"source": self.chart(name), **own} for name, own in components.items()
        }
        self.path.write_text(to_yaml({"name": "platform", "components": whole, **fields}))
        return self.path

    def pins(self):
        return yaml.safe_load(self.lock.read_text())["components"]


def shown(result, field="values"):
    """What each chart that `render` printed shows."""
    maps = [item for item in result.documents if field in item.get("data", {})]
    load = yaml.safe_load if field == "values" else str
    return {item["metadata"]["name"]: load(item["data"][field]) for item in maps}


def messages(result, rule=None, severity="error"):
    return [finding["message"] for finding in result.findings(rule, severity)]
