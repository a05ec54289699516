// What registries say of the images that an upgrade brings. rollout/image_lookup.c gathers it.
#pragma once

#include "check/rule.h"
#include "kube/image.h"

typedef enum ImageState {
    IMAGE_UNASKED,
    IMAGE_FOUND,
    IMAGE_MISSING,
    IMAGE_UNREACHABLE, // its host is
    IMAGE_UNKNOWN,     // a 401, a 429, a timeout
} ImageState;

typedef struct ImageAnswer {
    const Image *image; // with its new uses alone
    ImageState state;
    Text detail;          // why it is not known
    Texts platforms;      // that it is built for; none where that was not asked
    bool secrets_refused; // the registry wants a login, and turned down those of the pods' pull secrets
} ImageAnswer;

struct ImageFacts {
    Text registry; // --registry; may be empty
    VECTOR(ImageAnswer *) answers;
    Text mirror;        // a private registry of the release that answers; may be empty
    Table hosts_in_use; // that the cluster has pulled from; read only where a host is out of reach
};

// The images that pods will pull and did not before, in a valid form. `facts` needs its changes.
Images images_arriving(Arena *arena, const Facts *facts);

// "linux/amd64".
Text node_platform(Arena *arena, const Object *node);

// What its status lists, which is only the largest.
Texts node_images(Arena *arena, const Object *node);
