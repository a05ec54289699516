// Flags about where images come from, and how registries are reached.
#pragma once

#include "cli/command.h"
#include "rollout/image_lookup.h"

extern const FlagGroup mirror_flags; // --mirror
extern const FlagGroup image_flags;  // --registry, --check-images, --skip-registry, ...

// From --mirror; NULL where it was not given.
bool cli_mirrors(const Invocation *invocation, const Value **mirrors, Error *error);

// From --ca-file, --plain-http and the like, which charts share.
bool cli_registry_access(const Invocation *invocation, RegistryOptions *access, Error *error);

// `look_up` is what the command does unless it is told.
bool cli_image_options(const Invocation *invocation, bool look_up, ImageOptions *options, Error *error);

// Registries or paths in them, from a flag that may be repeated and takes commas.
bool cli_image_places(const Invocation *invocation, const char *flag, Texts *places, Error *error);
