#include "base/vector.h"

#include <string.h>

void *vector_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    if (items && count < *capacity) {
        return items;
    }
    // The old items stay readable, since vectors are passed by value.
    *capacity = count < 2 ? 4 : count * 2;
    void *grown = arena_grow(arena, NULL, 0, *capacity * size);
    return items ? memcpy(grown, items, count * size) : grown;
}

typedef struct Sort {
    char *spare;
    size_t size;
    int (*compare)(const void *, const void *);
} Sort;

// A merge sort, because qsort does not promise to be stable.
static void sort_range(const Sort *sort, char *items, size_t count) {
    if (count < 2) {
        return;
    }
    size_t size = sort->size;
    char *middle = items + count / 2 * size;
    char *end = items + count * size;
    sort_range(sort, items, count / 2);
    sort_range(sort, middle, count - count / 2);
    char *left = items;
    char *right = middle;
    char *output = sort->spare;
    while (left < middle) {
        char **next = right < end && sort->compare(left, right) > 0 ? &right : &left;
        memcpy(output, *next, size);
        *next += size;
        output += size;
    }
    memcpy(items, sort->spare, (size_t)(output - sort->spare));
}

void vector_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    if (count < 2) {
        return;
    }
    SCRATCH(scratch);
    Sort sort = {arena_allocate(scratch, count, size), size, compare};
    sort_range(&sort, items, count);
}
