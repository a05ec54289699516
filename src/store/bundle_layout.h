// Where things are in a support bundle, below its top folder.
#pragma once

#include "kube/snapshot.h"

#define BUNDLE_FORMAT 1
#define BUNDLE_PREFIX "support-bundle-"
#define BUNDLE_CAPTURE "refit/capture.json"
#define BUNDLE_RESOURCES "cluster-resources/"
#define BUNDLE_DISCOVERY BUNDLE_RESOURCES "resources.json"
#define BUNDLE_FAILURES BUNDLE_RESOURCES "refit-errors.json"
#define BUNDLE_CUSTOM BUNDLE_RESOURCES "custom-resources/"
#define BUNDLE_LOGS BUNDLE_RESOURCES "pods/logs/"
#define BUNDLE_RELEASES "helm/"

// The file of a kind's objects in one namespace, or of a cluster-scoped kind's.
Text bundle_list_path(Arena *arena, const ApiKind *kind, Text namespace);

// The kind and namespace of such a file; NULL for any other.
const ApiKind *bundle_list_kind(const Discovery *discovery, Text path, Text *namespace);

Text bundle_log_path(Arena *arena, LogId id);
bool bundle_log_id(Text path, LogId *id);

// As troubleshoot.sh keeps it: a list of APIResourceLists.
Value *discovery_to_value(Arena *arena, const Discovery *discovery);
Discovery *discovery_from_value(Arena *arena, const Value *value);
