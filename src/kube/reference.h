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

// Whether a pod cannot start without the target. Pull secrets, volumes that nothing mounts and what every
// namespace is given are not among these.
bool reference_blocks_pod(const Object *object, const Reference *reference);

// Whether the target's data has the reference's key, or it names none.
bool reference_key_is_in(const Reference *reference, const Object *target);

// For what has no pods: whether it is useless without the target, as a binding is without its role.
bool reference_is_essential(const Object *object, const Reference *reference);

// False for custom resources, whose references are guesses, and for webhooks, APIServices and CRDs, whose
// backends have rules of their own.
bool reference_is_judged(const Object *object);
