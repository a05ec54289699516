// What the user who runs refit may not do, and what could therefore not be checked.
#pragma once

#include "check/rule.h"

typedef struct Permission {
    const char *verb;
    Text resource;
    ObjectId id;          // the name is empty where it is not known beforehand
    const Change *change; // NULL for the release's record
} Permission;

struct AccessFacts {
    VECTOR(Permission) denied;
    Texts unread; // "nodes", "resourcequotas in shop"
};
