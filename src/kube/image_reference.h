// Image references, read as Docker and containerd read them.
#pragma once

#include "base/text.h"

#define DOCKER_HUB "docker.io"

// Normalised: "nginx" is the host docker.io, the repository library/nginx and the tag latest.
typedef struct ImageReference {
    Text host; // with its port
    Text repository;
    Text tag;    // empty only beside a digest
    Text digest; // "sha256:..."; it wins over the tag
} ImageReference;

// Borrows from the text. False for whatever a container runtime would refuse.
bool image_parse(Arena *arena, Text text, ImageReference *reference);

// In full, so that equal references give equal text.
Text image_format(Arena *arena, const ImageReference *reference);

// HOST/REPOSITORY.
Text image_name(Arena *arena, const ImageReference *reference);

// What a registry is asked for: the digest, or else the tag.
Text image_selector(const ImageReference *reference);

// The part of a reference, as written, that stands before its tag and digest.
Text image_written_name(Text written);

// Whether the text before the first slash of a reference is a host and not a folder on Docker Hub.
bool image_starts_with_host(Text written);

// The one spelling of a host: lower case, and docker.io for all of Docker Hub's names.
Text image_normal_host(Arena *arena, Text host);

// Whether it is one of the large registries that anyone pulls from, and so no site's mirror.
bool image_host_is_public(Text host);

bool image_host_is_valid(Text host);
bool image_tag_is_valid(Text tag);

// sha256 or sha512, in lower-case hexadecimal: so it is safe in a path or a URL.
bool image_digest_is_valid(Text digest);
