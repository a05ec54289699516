#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// An allocation this large has a block of its own, so growing it leaves no garbage.
// Under AddressSanitizer every one has, so that overruns are seen.
#ifdef __SANITIZE_ADDRESS__
enum {
    LARGE_SIZE = 1
};
#else
enum {
    LARGE_SIZE = 16 * 1024
};
#endif

enum {
    ALIGNMENT = 8,
    FIRST_SIZE = 1024,
    LARGEST_CHUNK = 64 * 1024
};

// Blocks form a ring, so that one can be moved without a search.
typedef struct Block {
    struct Block *previous;
    struct Block *next;
} Block;

typedef struct Deferred {
    void (*release)(void *resource);
    void *resource;
    struct Deferred *next;
} Deferred;

struct Arena {
    Block ring;
    char *cursor;
    char *end;
    size_t size;
    Deferred *deferred;
    char first[FIRST_SIZE];
};

static _Noreturn void out_of_memory(void) {
    (void)fputs("refit: out of memory\n", stderr);
    _Exit(2);
}

static void *checked(void *memory) {
    if (!memory) {
        out_of_memory();
    }
    return memory;
}

static size_t aligned(size_t size) {
    if (size > SIZE_MAX / 2) {
        out_of_memory();
    }
    return (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
}

Arena *arena_new(void) {
    Arena *arena = checked(malloc(sizeof(Arena)));
    arena->ring = (Block){&arena->ring, &arena->ring};
    arena->cursor = arena->first;
    arena->end = arena->first + FIRST_SIZE;
    arena->size = FIRST_SIZE;
    arena->deferred = NULL;
    return arena;
}

void arena_free(Arena *arena) {
    if (!arena) {
        return;
    }
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->next) {
        deferred->release(deferred->resource);
    }
    Block *block = arena->ring.next;
    while (block != &arena->ring) {
        Block *next = block->next;
        free(block);
        block = next;
    }
    free(arena);
}

void arena_free_variable(Arena **arena) {
    arena_free(*arena);
}

static void *link_block(Block *block) {
    block->previous->next = block;
    block->next->previous = block;
    return block + 1;
}

static void *add_block(Arena *arena, size_t size) {
    Block *block = checked(malloc(sizeof(Block) + size));
    *block = (Block){&arena->ring, arena->ring.next};
    arena->size += size;
    return link_block(block);
}

static void *take(Arena *arena, size_t size) {
    size_t padded = aligned(size);
    if (size >= LARGE_SIZE) {
        return add_block(arena, size);
    }
    if (padded > (size_t)(arena->end - arena->cursor)) {
        size_t chunk = (arena->size < LARGEST_CHUNK ? aligned(arena->size) : LARGEST_CHUNK) + padded;
        arena->cursor = add_block(arena, chunk);
        arena->end = arena->cursor + chunk;
    }
    void *memory = arena->cursor;
    arena->cursor += padded;
    return memory;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        out_of_memory();
    }
    return memset(take(arena, total), 0, total);
}

void *arena_grow(Arena *arena, void *memory, size_t old_size, size_t new_size) {
    if (!memory) {
        return take(arena, new_size);
    }
    if (old_size >= LARGE_SIZE) {
        arena->size += new_size - old_size;
        return link_block(checked(realloc((Block *)memory - 1, sizeof(Block) + aligned(new_size))));
    }
    char *start = memory;
    if (new_size < LARGE_SIZE && start + aligned(old_size) == arena->cursor &&
        aligned(new_size) <= (size_t)(arena->end - start)) {
        arena->cursor = start + aligned(new_size);
        return memory;
    }
    return memcpy(take(arena, new_size), memory, old_size);
}

void arena_defer(Arena *arena, void (*release)(void *resource), void *resource) {
    Deferred *deferred = ARENA_NEW(arena, Deferred);
    *deferred = (Deferred){release, resource, arena->deferred};
    arena->deferred = deferred;
}

static void release_child(void *child) {
    arena_free(child);
}

void arena_adopt(Arena *arena, Arena *child) {
    arena_defer(arena, release_child, child);
}

size_t arena_size(const Arena *arena) {
    return arena->size;
}
