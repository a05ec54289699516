// Answers for the template function `lookup`.
#pragma once

#include "source/source.h"

// Answers are kept, so that every render of one release sees the same cluster and asks it once.
typedef struct Lookups {
    const SourceRequest *request;
    Table answers;
    bool failed; // the cluster could not be asked: the chart is not at fault
} Lookups;

// An object, a list where `name` is empty, or an empty map where there is nothing. With no cluster, the
// objects of the previous release stand for it, if there is one.
const Value *lookup_find(Lookups *lookups, Text api_version, Text kind, Text namespace, Text name,
                         Error *error);
