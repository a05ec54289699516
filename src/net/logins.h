// Credentials for registries: from Docker's, Podman's and Helm's files, their helpers, and pull secrets.
#pragma once

#include "base/error.h"
#include "value/value.h"

typedef struct Login {
    Text host; // normalised; in a pull secret, `*` may stand for a part of it
    Text path; // empty, or the start of the repositories that it is for
    Text username;
    Text password;
    Text identity_token; // exchanged for a token in place of the password
    Text registry_token; // sent as it is
} Login;

typedef VECTOR(Login) Logins;

// Appends those of a kubernetes.io/dockerconfigjson or dockercfg Secret. Any other value has none.
void logins_from_secret(Arena *arena, const Value *secret, Logins *logins);

// Appends the user's own for one host, which may run credential helpers. `helm_file` may be empty.
// A file or helper that fails is passed over: the result is false, and the error is about the last such.
bool logins_of_user(Arena *arena, Text host, Text helm_file, bool helm_first, Logins *logins, Error *error);

// As the kubelet matches them.
bool login_matches(const Login *login, Text host, Text repository);
