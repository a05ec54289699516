// The forms that Kubernetes demands of names. Each function gives what is wrong, to follow the name's place
// in a message, or NULL for a name that is right.
#pragma once

#include "base/text.h"

const char *name_label_problem(Text name);     // RFC 1123: containers, volumes, namespaces
const char *name_subdomain_problem(Text name); // most objects
const char *name_segment_problem(Text name);   // whatever fits in a URL: roles and the like
const char *name_port_problem(Text name);
const char *name_key_problem(Text key); // of a label or an annotation
const char *name_label_value_problem(Text value);
const char *name_data_key_problem(Text key); // in a ConfigMap or Secret
const char *name_address_problem(Text address);
const char *name_range_problem(Text range); // in CIDR notation
const char *name_schedule_problem(Text schedule);
