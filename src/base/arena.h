// Memory that is freed all at once. Whatever a function returns lives in the arena it was given.
// Running out of memory ends the program, so no caller checks for it; base/limits.h bounds the input.
// An arena belongs to one thread at a time.
#pragma once

#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);

// Runs the deferred calls, newest first, and frees everything. Accepts NULL.
void arena_free(Arena *arena);

// Zeroed memory for `count` items, aligned for pointers, doubles and 64-bit integers.
__attribute__((returns_nonnull)) void *arena_allocate(Arena *arena, size_t count, size_t size);

// Grows an allocation (or NULL), in place where it can. The old pointer is dead; the new bytes are not
// zeroed.
__attribute__((returns_nonnull)) void *arena_grow(Arena *arena, void *memory, size_t old_size,
                                                  size_t new_size);

// Calls `release(resource)` when the arena is freed: how handles of other libraries get a lifetime.
void arena_defer(Arena *arena, void (*release)(void *resource), void *resource);

// Makes `child` live exactly as long as `arena`.
void arena_adopt(Arena *arena, Arena *child);

// Bytes held, for limits on what untrusted input may build.
size_t arena_size(const Arena *arena);

void arena_free_variable(Arena **arena);

#define ARENA_NEW(arena, Type) ((Type *)arena_allocate((arena), 1, sizeof(Type)))

// Declares an arena that is freed when its scope ends.
#define SCRATCH(name) __attribute__((cleanup(arena_free_variable))) Arena *name = arena_new()
