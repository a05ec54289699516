// What the YAML and JSON readers share: children wait on one stack, so that each container is allocated
// once, at its final size.
#pragma once

#include "base/limits.h"
#include "value/json.h"

typedef struct Builder {
    Arena *arena;   // of the tree
    Arena *scratch; // of the stack
    VECTOR(Member) stack;
    RepeatedKeys *repeated; // may be NULL
    size_t nodes;           // of the document so far
} Builder;

// Counts one more node of the document; false past LIMIT_DOCUMENT_NODES.
static inline bool builder_count(Builder *builder, const Value *node, Error *error) {
    return ++builder->nodes <= LIMIT_DOCUMENT_NODES ||
           error_set_at(error, (Location){node->file, node->line, node->column},
                        "the document has more values than the limit of %zu", LIMIT_DOCUMENT_NODES);
}

// The key is ignored for a list.
static inline void builder_push(Builder *builder, Text key, Value *value) {
    if (builder->stack.count < builder->stack.capacity) {
        builder->stack.items[builder->stack.count++] = (Member){key, value};
    } else {
        VECTOR_PUSH(builder->scratch, &builder->stack, (Member){key, value});
    }
}

// Moves the children from position `first` of the stack into an empty list or map.
void builder_close(Builder *builder, Value *container, size_t first);
