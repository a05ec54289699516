// Objects that run at an event in a release's life, as Helm defines them.
#pragma once

#include "kube/object.h"

struct Hook {
    Texts events; // "pre-install", "post-upgrade", "test" and so on
    int64_t weight;
    Texts delete_policies; // as annotated; none means before-hook-creation
    Texts output_log_policies;
    Text path;     // the template, as Helm records it
    Text manifest; // the rendered text, as Helm records it
};

// Reads Helm's annotations; NULL if there is no helm.sh/hook. Leaves `path` and `manifest` to the caller.
Hook *hook_from_annotations(Arena *arena, const Value *object);

// Whether only `helm test` runs it. The hook may be NULL.
bool hook_is_only_test(const Hook *hook);

bool hook_has_policy(const Hook *hook, const char *policy);
