// Reads all that a support bundle holds.
#pragma once

#include "rollout/inquest.h"

// Fills in the bundle and the findings of an inquest that keeps objects whole. With a `release`, the
// namespaces that it touches are read, but only its own history and logs. An empty namespace is every one.
bool collect(Inquest *inquest, Api *api, Text release, Text namespace, Error *error);
