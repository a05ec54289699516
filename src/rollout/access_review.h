// Asks the API server whether the user may make a plan's writes, and keep its record.
#pragma once

#include "check/access.h"
#include "check/future.h"
#include "net/api.h"

// Starts asking; what is denied is in `access` once api_finish returns. It takes one request for an
// administrator, and else one for each verb, kind and namespace that no dry run has proved.
void access_review_start(Arena *arena, Api *api, Future *future, AccessFacts *access);
