"""Changes an object one field at a time, led by the API server's own OpenAPI document."""

import copy
import http.client
import json
import ssl
from functools import cache
from urllib.parse import urlsplit

GONE = object()
DEEPEST_SAMPLE = 4
# Strings that the server accepts only in some form, by the name of their field.
FORMS = {
    "clusterIP": ["None", "10.96.0.77"],
    "clusterIPs": ["None", "10.96.0.77"],
    "podCIDR": ["10.8.0.0/24"],
    "podCIDRs": ["10.8.0.0/24"],
    "cidrs": ["10.202.0.0/24"],
    "loadBalancerClass": ["example.com/two"],
    "managedBy": ["example.com/two"],
    "scope": ["Cluster"],
}
MAPS = {"dataSource": [{"kind": "PersistentVolumeClaim", "name": "two"}], "secrets": [{"name": "two"}]}
# The test cluster drops these, since their feature gates are off. Other clusters keep them.
GATED = {
    "Container": ["restartPolicy", "restartPolicyRules"],
    "PodSpec": ["hostnameOverride"],
    "Volume": ["image"],
    "ExactDeviceRequest": ["capacity"],
}
NUMBERS = {"healthCheckNodePort": [31999], "expirationSeconds": [3600]}


class Server:
    """One connection, since a kubectl for each of thousands of requests would take minutes."""

    def __init__(self, cluster):
        context = ssl.create_default_context(cafile=cluster.folder / "ca.crt")
        context.load_cert_chain(cluster.folder / "admin.crt", cluster.folder / "admin.key")
        self.connection = http.client.HTTPSConnection(urlsplit(cluster.server).netloc, context=context)
        self.namespace = cluster.namespace
        self.get = cache(lambda path: self.request("GET", path)[1])

    def request(self, method, path, body=None, content_type="application/json"):
        self.connection.request(method, path, body and json.dumps(body), {"Content-Type": content_type})
        response = self.connection.getresponse()
        return response.status, json.load(response)

    def prefix(self, api_version):
        return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"

    def resources(self, api_version):
        return [each for each in self.get(self.prefix(api_version))["resources"] if "/" not in each["name"]]

    def collection(self, document):
        resource = next(each for each in self.resources(document["apiVersion"]) if each["kind"] == document["kind"])
        scope = f"/namespaces/{self.namespace}" if resource["namespaced"] else ""
        return f"{self.prefix(document['apiVersion'])}{scope}/{resource['name']}"

    def refusal_to_apply(self, document, dry_run=True):
        """The server's message, or None."""
        path = f"{self.collection(document)}/{document['metadata']['name']}?fieldManager=test&force=true"
        status, answer = self.request("PATCH", path + "&dryRun=All" * dry_run, document, "application/apply-patch+yaml")
        return answer["message"] if status >= 300 else None

    def refusal_to_create(self, document):
        """That it exists is noticed only after it has been validated."""
        status, answer = self.request("POST", f"{self.collection(document)}?dryRun=All", document)
        return answer["message"] if status >= 300 and status != 409 else None


class Mutator:
    def __init__(self, server, document):
        self.document = document
        self.schemas = server.get(f"/openapi/v3{server.prefix(document['apiVersion'])}")["components"]["schemas"]
        self.root = next(
            schema
            for schema in self.schemas.values()
            if document["kind"] in [each["kind"] for each in schema.get("x-kubernetes-group-version-kind", [])]
        )

    def resolve(self, schema):
        reference = schema.get("allOf", [schema])[0].get("$ref")
        return {**self.schemas[reference.rpartition("/")[2]], "name": reference} if reference else schema

    def samples(self, key, schema, depth=0):
        schema = self.resolve(schema)
        kind = schema.get("type")
        if "enum" in schema or key in FORMS and kind == "string":
            return schema.get("enum") or FORMS[key]
        if schema.get("name", "").endswith("Quantity"):
            return ["1Gi", "2048Mi", "3Gi"]
        if kind == "array":
            return [[item] for item in self.samples(key, schema["items"], depth)]
        if kind == "object":
            return MAPS.get(key) or [self.sample_map(schema, depth + 1)]
        if kind == "string":
            return {"date-time": ["2025-01-01T00:00:00.000000Z"], "byte": ["dHdv"]}.get(schema.get("format"), ["two"])
        return [True, False] if kind == "boolean" else NUMBERS.get(key, [0, 2, 30])

    def sample_map(self, schema, depth):
        if "additionalProperties" in schema and depth < DEEPEST_SAMPLE:
            return {"two": self.samples("two", schema["additionalProperties"], depth)[-1]}
        required = schema.get("required", []) if depth < DEEPEST_SAMPLE else []
        return {key: self.samples(key, schema["properties"][key], depth)[-1] for key in required}

    def edits(self, schema, value, path):
        """Yields a path and its new value."""
        schema = self.resolve(schema)
        if isinstance(value, list):
            for index, item in enumerate(value):
                yield from self.edits(schema["items"], item, (*path, index))
        if not isinstance(value, dict):
            return
        fields = schema.get("properties") or dict.fromkeys(value, schema.get("additionalProperties", {}))
        for key, field in fields.items():
            is_identity = not path and key in ("apiVersion", "kind", "metadata", "status")
            is_the_servers = path[-1:] == ("metadata",) and key not in ("name", "labels", "annotations")
            if is_identity or is_the_servers or key in GATED.get(schema.get("name", "").rpartition(".")[2], []):
                continue
            yield from (((*path, key), sample) for sample in self.samples(key, field) if sample != value.get(key))
            if key in value:
                yield (*path, key), GONE
                yield from self.edits(field, value[key], (*path, key))

    def mutants(self):
        """Yields a description and the changed object."""
        for path, value in self.edits(self.root, self.document, ()):
            holder = mutant = copy.deepcopy(self.document)
            for step in path[:-1]:
                holder = holder[step]
            if value is GONE:
                del holder[path[-1]]
            else:
                holder[path[-1]] = value
            yield f"{'.'.join(map(str, path))} = {'(gone)' if value is GONE else json.dumps(value)}", mutant
