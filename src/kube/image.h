// The images that objects and releases use, and where.
#pragma once

#include "kube/image_reference.h"
#include "kube/release.h"

typedef struct ImageUse {
    Text image;   // normalised; as written where it is not valid
    Text written; // as the release spells it
    ImageReference reference;
    bool valid; // only a container's image can be invalid: nothing invalid is inferred
    // Found in an argument, a variable, a ConfigMap or a custom resource, so nothing may ever pull it.
    bool inferred;

    const Object *object;   // NULL for one of the release's `related_images`
    const Value *pod;       // the spec of the pod that pulls it, or that is handed it; may be NULL
    const Value *container; // likewise
    Value *node;            // the string in which the reference starts
    // The part of that string which holds the name. Where a custom resource spreads a reference over
    // several fields, such as `registry`, `repository` and `tag`, it is only the start of the name.
    Text name_part;
} ImageUse;

typedef VECTOR(ImageUse) ImageUses;

// Appends those of containers, init containers and image volumes (in a ClusterServiceVersion too), and
// those that can be inferred. Secrets are never read.
void image_uses_of_object(Arena *arena, const Object *object, ImageUses *uses);

// Only those that the pod itself pulls. `spec` is a pod spec in the object.
void image_uses_of_pod(Arena *arena, const Object *object, const Value *spec, ImageUses *uses);

// Of every object, hooks included. The release may be NULL.
void image_uses_of_release(Arena *arena, const Release *release, ImageUses *uses);

// Whether it is in a hook that only `helm test` runs.
bool image_use_is_test(const ImageUse *use);

// One image, with every place that uses it; those that are not inferred come first.
typedef struct Image {
    Text name; // the `image` of its uses
    ImageUses uses;
} Image;

typedef VECTOR(Image *) Images;

// Sorted by name.
Images images_group(Arena *arena, const ImageUses *uses);
Images images_of_releases(Arena *arena, const Releases *releases);

// In a list that images_group made; NULL where it is not there.
const Image *images_find(const Images *images, Text name);
