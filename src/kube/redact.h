// Hides the values of known Secrets wherever else they turn up: in an env value, a log or a server's message.
#pragma once

#include "kube/release.h"

#define REDACTED "***HIDDEN***"

typedef struct Redactor Redactor;

Redactor *redactor_new(Arena *arena);

// Copies the value, and also knows it in base64, JSON and URLs, and any credential inside it. One of under
// four bytes cannot be told from other text.
void redactor_add(Redactor *redactor, Text secret);

// Every value of a Secret. Any other object, and NULL, is passed over.
void redactor_add_object(Redactor *redactor, const Object *object);
void redactor_add_release(Redactor *redactor, const Release *release);

// These accept a NULL redactor. Text that holds no secret is returned as it is.
Text redact_text(Arena *arena, const Redactor *redactor, Text text);
Value *redact_value(Arena *arena, const Redactor *redactor, const Value *value);
void redact_finding(const Redactor *redactor, Finding *finding);

// The credentials in a tree of settings or in any object: what stands under a name such as `password`, as a
// map's key or as the `name` beside a `value`.
void redactor_add_settings(Redactor *redactor, const Value *settings);

// For what leaves the user's hands: hides known secrets, such settings, and all that credentials_hide does.
Value *redact_thoroughly(Arena *arena, const Redactor *redactor, const Value *value);

// What a live object gives away: a Secret's values, and the credentials in a pod's env or a ConfigMap.
void redactor_learn(Redactor *redactor, const Object *object);
