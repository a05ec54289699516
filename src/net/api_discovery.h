// Asks the server what it serves.
#pragma once

#include "net/api.h"

// Its version and every kind. A group that does not answer is noted in the result and is no failure.
// This is a command's first contact, so the error explains an unreachable server or refused credentials.
Discovery *api_discover(Api *api, Arena *arena, Error *error);
