// The machine templates of infrastructure providers, and what a provider says of one machine.
#pragma once

#include "base/error.h"
#include "kube/pool.h"

// Whether the text has the version in it, as image names do: ubuntu-kube-v1.21.8, or node-1-21-8.
bool text_names_version(Text text, Text version);

// The field that fixes the machines' image, or NULL where the provider looks one up by the version.
// A field that names `version` comes first.
const Value *machine_template_image(const Object *template, Text version);

// Sets PATH=VALUE below `root`. A leading spec.template.spec is passed over.
bool setting_apply(Arena *arena, Value *root, Text setting, Error *error);

// A new template with this spec, named after the version. `is_second` adds a hash, for where the name is
// taken.
Value *machine_template_derive(Arena *arena, const Object *template, Value *spec, Text version,
                               bool is_second);

typedef struct ProviderFault {
    Text message;      // empty where there is none
    bool is_terminal;  // the provider has given up
    bool would_repeat; // another machine from the same template would have it too
} ProviderFault;

// Of a Machine, or of its infrastructure or bootstrap object (may be NULL). A wait is no fault.
ProviderFault provider_fault(Arena *arena, const Object *object);
