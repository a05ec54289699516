// What explanations of one container share.
#pragma once

#include "explain/inquiry.h"
#include "explain/log_lines.h"

// From containers or initContainers; NULL if there is none of that name.
const Value *container_spec(const Object *pod, Text name);

// An init container that has to end before the others start, unlike a sidecar.
bool container_is_init(const Object *pod, Text name);

// "container app of Deployment shop/web".
const char *container_name(Inquiry *inquiry, const Object *pod, Text name);

// "kubectl logs pod/web-1 -n shop -c app --previous".
const char *container_log_command(Inquiry *inquiry, const Object *pod, Text name, bool previous);

Text container_log(Inquiry *inquiry, const Object *pod, Text name, bool previous);

void container_add_log(Inquiry *inquiry, Finding *finding, const LogGist *gist);

// `probe` is "Liveness", "Readiness" or "Startup", and `event` (may be NULL) says how it fails.
Finding *container_blame_probe(Inquiry *inquiry, const Object *pod, Text name, const char *probe,
                               const Value *event, Blame blame);

// Whether one of the container's ports has this name or number.
bool container_declares_port(const Value *container, const Value *wanted);

// What the container runtime has to say, without the layers that passed it up.
Text container_runtime_words(Text message);
