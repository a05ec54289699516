// The named Go types that Helm hands to templates, as flavors of maps and lists.
#pragma once

#include "template/function.h"

enum {
    FLAVOR_VALUES = FLAVOR_NAMED,
    FLAVOR_FILES,
    FLAVOR_VERSION_SET,
};

extern const TemplateType helm_values_type;
extern const TemplateType helm_files_type;
extern const TemplateType helm_version_set_type;
