// The objects that an object names.
#pragma once

#include "kube/object.h"

typedef struct Reference {
    // The namespace is the referrer's where none is written, and empty for built-in cluster-scoped kinds.
    ObjectId target;
    Text key;          // of a ConfigMap or Secret, where one is named
    const Value *node; // the name, in the referrer
    bool optional;
    // Guessed from the field's name in a custom resource. The group, and even the kind, may be empty then.
    bool inferred;
} Reference;

typedef VECTOR(Reference) References;

References references_of(Arena *arena, const Object *object);
