// A hash table from Text to pointer that keeps the order of insertion: Table table = {.arena = arena};
// Keys are borrowed. Walk it with `entries` and `count`. There is no removal: store NULL instead.
#pragma once

#include "base/text.h"

typedef struct TableEntry {
    Text key;
    void *value;
} TableEntry;

typedef struct Table {
    Arena *arena;
    TableEntry *entries;
    size_t count;
    size_t capacity;
    uint32_t *slots;
} Table;

// NULL where the key is missing.
void *table_get(const Table *table, Text key);
void table_put(Table *table, Text key, void *value);

// For sets: adds the key with a value that is not NULL, and says whether it was new.
bool table_add(Table *table, Text key);

// Seeded at random in each process, so that input cannot be made to collide.
uint64_t table_hash(Text key);
