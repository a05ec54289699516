// Growable arrays in an arena. A zeroed vector is empty. Pushing may move the items.
#pragma once

#include "base/arena.h"

#define VECTOR(Type)                                                                                         \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        size_t count;                                                                                        \
        size_t capacity;                                                                                     \
    }

// Evaluates `vector` several times; the item must not itself push to that vector.
#define VECTOR_PUSH(arena, vector, ...)                                                                      \
    ((vector)->items = vector_reserve((arena), (vector)->items, (vector)->count, &(vector)->capacity,        \
                                      sizeof(*(vector)->items)),                                             \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)

// A stable sort, with qsort's comparison function.
#define VECTOR_SORT(vector, compare)                                                                         \
    vector_sort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((returns_nonnull)) void *vector_reserve(Arena *arena, void *items, size_t count,
                                                      size_t *capacity, size_t size);
void vector_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));
