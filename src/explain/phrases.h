// Reading the sentences that Kubernetes and programs write.
#pragma once

#include "base/text.h"

// `phrases` are separated by "|".
bool has_phrase(Text text, const char *phrases);

// What stands between the first `opening` and the next `closing`, or the end. Empty with no `opening`.
Text phrase_between(Text text, const char *opening, const char *closing);
