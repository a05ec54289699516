#!/usr/bin/env python3
"""Derives src/kube/schema_table.inc from one real API server for each minor of Kubernetes.

Needs micromamba, etcd, openssl, ip and unshare. To add a minor, add it to PATCHES and run:

    scripts/schemas/generate.py ~/.cache/refit/servers
"""

import argparse
import json
import textwrap
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from lifetimes import Kind, collect_kinds, with_gaps_filled
from servers import Json, describe_in_own_network

# The release of each minor that is asked. conda-forge has no kubernetes-server for 1.19, 1.26, 1.27 and 1.28.
PATCHES = {17: 5, 18: 8, 20: 3, 21: 2, 22: 4, 23: 6, 24: 3, 25: 3, 29: 4, 30: 3, 31: 4, 32: 3, 33: 4, 34: 3}
OUTPUT = Path(__file__).resolve().parents[2] / "src" / "kube" / "schema_table.inc"

# These follow the enumerations in src/kube/schema.h and src/kube/schema_table.h.
ANY, BOOLEAN, INTEGER, NUMBER, STRING, INTEGER_OR_STRING, QUANTITY, LIST, MAP, STRUCTURE = range(10)
TYPE_ATOMIC, TYPE_SET, TYPE_INT32, TYPE_BASE64 = 1, 2, 4, 8
FIELD_REQUIRED = 1
SCALARS = {"boolean": BOOLEAN, "integer": INTEGER, "number": NUMBER, "string": STRING}


@dataclass(frozen=True)
class Type:
    kind: int = ANY
    flags: int = 0
    name: int = 0
    words: int = 0
    item: int = 0
    first_field: int = 0
    field_count: int = 0


def shape(schema: Json) -> str:
    """What a field holds, without the annotations that newer servers add."""
    inner = schema.get("items") or schema.get("additionalProperties")
    return f"{schema.get('$ref', schema.get('type'))} {shape(inner) if inner else ''}"


class Table:
    def __init__(self, servers: dict[int, Json]) -> None:
        self.servers = servers
        self.minors = sorted(servers)
        self.words: dict[str, int] = {"": 0}
        self.words_size = 1
        self.types = [Type()]
        self.numbers: dict[Type | str, int] = {Type(): 0}
        self.fields: list[tuple[int, ...]] = []

    def word(self, text: str) -> int:
        if text not in self.words:
            self.words[text] = self.words_size
            self.words_size += len(text) + 1
        return self.words[text]

    def mask(self, minors: Iterable[int]) -> int:
        return sum(1 << (minor - self.minors[0]) for minor in minors)

    def number(self, key: Type | str, new: Type) -> int:
        if key not in self.numbers:
            self.numbers[key] = len(self.types)
            self.types.append(new)
        return self.numbers[key]

    def list_type(self, schema: Json, detail: Json) -> Type:
        keys = schema.get("x-kubernetes-list-map-keys", schema.get("x-kubernetes-patch-merge-key", "").split())
        merging = schema.get("x-kubernetes-list-type", "map" if keys else "atomic")
        flags = {"atomic": TYPE_ATOMIC, "set": TYPE_SET, "map": 0}[merging]
        item = self.type_of(schema["items"], detail.get("items", {}))
        return Type(LIST, flags, words=self.word("|".join(keys) if merging == "map" else ""), item=item)

    def type_of(self, schema: Json, detail: Json) -> int:
        if "$ref" in schema:
            return self.definition(schema["$ref"].rpartition("/")[2])
        new = Type()
        if schema.get("format") == "int-or-string":
            new = Type(INTEGER_OR_STRING)
        elif schema.get("type") in SCALARS:
            flags = {"int32": TYPE_INT32, "byte": TYPE_BASE64}.get(schema.get("format", ""), 0)
            choices = "|".join(filter(None, detail.get("enum", [])))
            new = Type(SCALARS[schema["type"]], flags, words=self.word(choices))
        elif schema.get("type") == "array":
            new = self.list_type(schema, detail)
        elif "additionalProperties" in schema:
            flags = TYPE_ATOMIC if schema.get("x-kubernetes-map-type") == "atomic" else 0
            new = Type(MAP, flags, item=self.type_of(schema["additionalProperties"], {}))
        return self.number(new, new)

    def field_row(self, definition: str, name: str, minors: set[int]) -> tuple[int, ...]:
        server = self.servers[max(minors)]
        owner = server["definitions"][definition]
        schema = owner["properties"][name]
        detail = server["details"].get(definition, {}).get("properties", {}).get(name, {})
        # A release has no say in an object's status.
        number = 0 if name == "status" and "$ref" in schema else self.type_of(schema, detail)
        default = json.dumps(detail["default"]) if "default" in detail else ""
        flags = FIELD_REQUIRED if name in owner.get("required", []) else 0
        mask = self.mask(with_gaps_filled(minors, self.minors))
        return mask, self.word(name), number, self.word(default), len(name), flags

    def definition(self, name: str) -> int:
        if name in self.numbers:
            return self.numbers[name]
        if name.endswith(".Quantity"):
            return self.number(name, Type(QUANTITY))
        variants: dict[tuple[int, str, str], set[int]] = {}
        newest: Json = {}
        for minor in self.minors:
            definition = self.servers[minor]["definitions"].get(name, {})
            newest = definition or newest
            for field, schema in definition.get("properties", {}).items():
                variants.setdefault((len(field), field, shape(schema)), set()).add(minor)
        if not variants:
            return self.type_of(newest, {})
        flags = TYPE_ATOMIC if newest.get("x-kubernetes-map-type") == "atomic" else 0
        # Numbered before its fields are, because a definition may contain itself.
        number = self.number(name, Type(STRUCTURE, flags, self.word(name.rpartition(".")[2])))
        order = sorted(variants, key=lambda variant: (variant[:2], -max(variants[variant])))
        rows = [self.field_row(name, variant[1], variants[variant]) for variant in order]
        self.types[number] = replace(self.types[number], first_field=len(self.fields), field_count=len(rows))
        self.fields += rows
        return number

    def root_type(self, kind: Kind) -> int:
        group, _, version = kind.api_version.rpartition("/")
        wanted = {"group": group, "version": version, "kind": kind.resource["kind"]}
        for minor in reversed(self.minors):
            for name, definition in self.servers[minor]["definitions"].items():
                if wanted in definition.get("x-kubernetes-group-version-kind", []):
                    return self.definition(name)
        return 0

    def kind_row(self, kind: Kind) -> tuple[int, ...]:
        resource = kind.resource
        names = [kind.api_version, resource["kind"], resource["name"], "|".join(resource.get("shortNames", []))]
        masks = [self.mask(kind.served), self.mask(kind.available)]
        traits = [int(resource["namespaced"]), int("list" in resource["verbs"])]
        return *masks, *map(self.word, names), self.root_type(kind), kind.deprecated, kind.removed, *traits


def wrap(pieces: Iterable[str]) -> list[str]:
    return textwrap.wrap(" ".join(pieces), 106, break_on_hyphens=False)


def array(declaration: str, rows: Iterable[tuple[int, ...]]) -> str:
    lines = wrap("{" + ",".join(map(str, row)) + "}," for row in rows)
    return f"static const {declaration}[] = {{\n" + "".join(f"    {line}\n" for line in lines) + "};\n"


def words_array(words: Iterable[str]) -> str:
    lines = [""]
    for word in words:
        # Three digits, so that a digit which follows is not read as part of the escape.
        piece = json.dumps(word)[1:-1] + "\\000"
        if len(lines[-1]) + len(piece) > 104:
            lines.append("")
        lines[-1] += piece
    return "static const char WORDS[] =\n" + "\n".join(f'    "{line}"' for line in lines) + ";\n"


def render(servers: dict[int, Json]) -> str:
    table = Table(servers)
    kinds = [table.kind_row(kind) for kind in collect_kinds(servers)]
    assert table.words_size < 1 << 16 and table.minors[-1] - table.minors[0] < 32, "widen schema_table.h"
    return "\n".join(
        [
            "// Generated by scripts/schemas/generate.py from Kubernetes' API servers (Apache-2.0). Do not edit.",
            f"enum {{ OLDEST_MINOR = {table.minors[0]}, NEWEST_MINOR = {table.minors[-1]} }};\n",
            words_array(table.words),
            array("BuiltInKind KINDS", kinds),
            array("BuiltInType TYPES", map(astuple, table.types)),
            array("BuiltInField FIELDS", table.fields),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cache", type=Path, help="where the servers and their answers are kept")
    cache = parser.parse_args().cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    servers = {minor: describe_in_own_network(f"1.{minor}.{patch}", cache) for minor, patch in PATCHES.items()}
    OUTPUT.write_text(render(servers))


if __name__ == "__main__":
    main()
