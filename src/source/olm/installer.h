// What the parts of bundle_install share.
#pragma once

#include "kube/release.h"

typedef struct Installer {
    Arena *arena;
    Release *release;
    const Release *previous; // may be NULL
    const Value *csv;
    Text watched; // as in ANNOTATION_WATCHED
    Findings *findings;
} Installer;

// A tree from a JSON literal in which single quotes stand for double ones.
Value *installer_shape(const Installer *installer, const char *literal);

// Adds an object that stands for `origin`, a node of the ClusterServiceVersion, in place of any manifest of
// that identity. The caller fills it in. The namespace is empty for a cluster-scoped kind.
Value *installer_add(Installer *installer, const char *api_version, const char *kind, Text namespace,
                     Text name, const Value *origin);

// Copies those of the keys, separated by spaces, that `from` has.
void installer_copy(const Installer *installer, Value *to, const Value *from, const char *keys);

// Binds a role to one of the operator's service accounts. An empty namespace is the whole cluster.
typedef struct Grant {
    Text namespace;
    Text name;
    const char *role_kind;
    Text role;
    Text account;
} Grant;

void installer_grant(Installer *installer, Grant grant, const Value *origin);

// Service accounts, roles and bindings.
void install_permissions(Installer *installer);

// The Service, certificate, webhooks and APIServices of one Deployment, which is changed to mount them.
bool install_serving(Installer *installer, Value *deployment, Error *error);
