// What `why` and `support` share.
#pragma once

#include "cli/common.h"
#include "rollout/inquest.h"

// --from, --at and --stuck-after.
extern const FlagGroup why_flags;

// The file of --from, or else the cluster. An empty `namespace` is all.
Inquest *cli_open_inquest(const Invocation *invocation, Text *namespace, Error *error);

// From -n and -A, where a NAME or KIND/NAME needs one namespace.
bool cli_inquest_namespace(const Invocation *invocation, const Connection *connection, Text *namespace,
                           Error *error);

Texts cli_unread_kinds(const Inquest *inquest);

// " Could not read: Secret, Node and 3 more kinds.", or "".
const char *cli_unread_sentence(const Inquest *inquest);
