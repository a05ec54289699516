// Credentials that no known Secret holds, told by their shape or by the name that they stand under.
#pragma once

#include "base/text.h"

// Whether a setting of this name, such as DB_PASSWORD or apiKey, holds a credential. A name that only points
// to one, such as secretName or TOKEN_FILE, does not.
bool credential_is_named(Text name);

// In order, pointing into the text: values of such settings, passwords in URLs, private keys, bearer tokens
// and the tokens of well-known services.
Texts credentials_find(Arena *arena, Text text);

// Text that holds none is returned as it is.
Text credentials_hide(Arena *arena, Text text);
