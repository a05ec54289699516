// Turns what a template holds into a plain tree, as Go's encoders see it.
#pragma once

#include "template/function.h"

typedef struct Marshalling {
    TemplateSet *set;
    Arena *arena;
    bool sort_keys;     // of maps; a struct keeps the order of its fields
    bool unsupported;   // set on a number that JSON cannot hold
    size_t text_length; // a bound on what writing the tree will take
} Marshalling;

// Shares all that needs no change. Check `set->failed` afterwards.
Value *marshal(Marshalling *marshalling, const Value *value);
