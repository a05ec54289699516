// What an API server serves. net/api_discovery.h fills it in.
#pragma once

#include "base/table.h"
#include "kube/object.h"

// One kind in one version. Subresources are left out.
typedef struct ApiKind {
    Text group;
    Text version;
    Text api_version;
    Text kind;
    Text resource; // the plural in URLs
    Texts short_names;
    bool namespaced;
    bool listable;
} ApiKind;

typedef struct Discovery {
    Arena *arena;
    Text git_version; // "v1.34.3"
    int minor;
    VECTOR(ApiKind *) kinds;   // within a group, the preferred version comes first
    Texts api_versions;        // every group version, such as "apps/v1"
    Texts failed_api_versions; // listed, but their server does not answer: their kinds are unknown
    Table index;
} Discovery;

Discovery *discovery_new(Arena *arena);

// Keeps the first of two with one group, version and kind.
void discovery_add(Discovery *discovery, ApiKind kind);

// NULL where it is not served, or `discovery` is NULL. An empty version means the preferred one.
const ApiKind *discovery_find(const Discovery *discovery, Text group, Text version, Text kind);

// By a name that a user would give kubectl: kind, plural or short name, with or without ".group".
const ApiKind *discovery_lookup(const Discovery *discovery, Text name);

// Whether a group has a version that did not answer, so that a missing kind proves nothing.
bool discovery_group_failed(const Discovery *discovery, Text group);

// The identity of the CustomResourceDefinition that would define this kind.
ObjectId api_kind_definition_id(Arena *arena, const ApiKind *kind);

// What a CustomResourceDefinition will serve under `version`.
ApiKind api_kind_of_definition(Arena *arena, const Value *definition, Text version);

// The plural that a kind usually has in URLs and in RBAC, for where no server or CRD says.
Text kind_plural(Arena *arena, Text kind);

// "deployments.apps", or "pods".
Text qualified_resource(Arena *arena, Text group, Text resource);
