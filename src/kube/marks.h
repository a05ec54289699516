// The labels and annotations that say which release an object belongs to: Helm's for a chart, else refit's.
#pragma once

#include "kube/release.h"

// The annotation in which a client-side `kubectl apply` keeps what it was given.
#define LAST_APPLIED "kubectl.kubernetes.io/last-applied-configuration"

typedef struct MarkedOwner {
    Text name; // empty where the object belongs to no release
    Text namespace;
    ReleaseFormat format;
} MarkedOwner;

MarkedOwner marks_owner(const Value *object);
bool marks_name_release(const Value *object, const Release *release);

// A definition from crds/ gets refit's annotations alone: to Helm it belongs to no release.
void marks_add(Arena *arena, Value *object, const Release *release, ObjectRole role);

// A label selector that every object of the release matches; for a chart, those of other charts do too.
Text marks_selector(Arena *arena, const Release *release);

// Whether a label or annotation is one of the marks.
bool marks_include(Text key);

const char *marks_field_manager(const Release *release);
