#include "base/table.h"

#include <sys/auxv.h>

static uint64_t seeds[2];

__attribute__((constructor)) static void seed_hash(void) {
    // The kernel hands every process 16 random bytes.
    memcpy(seeds, (const void *)getauxval(AT_RANDOM), sizeof(seeds)); // NOLINT(performance-no-int-to-ptr)
    seeds[1] |= 1;
}

static uint64_t mix(uint64_t state, uint64_t word) {
    unsigned __int128 product = (unsigned __int128)(state ^ word) * (seeds[1] ^ 0x9e3779b97f4a7c14U);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t table_hash(Text key) {
    uint64_t state = mix(seeds[0], key.length);
    uint64_t word = 0;
    size_t offset = 0;
    for (; offset + sizeof(word) <= key.length; offset += sizeof(word)) {
        memcpy(&word, key.data + offset, sizeof(word));
        state = mix(state, word);
    }
    for (word = 0; offset < key.length; offset++) {
        word = word << 8 | (unsigned char)key.data[offset];
    }
    return mix(mix(state, word), seeds[0]);
}

// There are twice as many slots as there is room for entries. A slot holds an entry's position plus one.
static uint32_t *find_slot(const Table *table, Text key) {
    size_t mask = table->capacity * 2 - 1;
    size_t position = table_hash(key) & mask;
    while (table->slots[position] && !text_equal(table->entries[table->slots[position] - 1].key, key)) {
        position = (position + 1) & mask;
    }
    return &table->slots[position];
}

void *table_get(const Table *table, Text key) {
    uint32_t slot = table->count ? *find_slot(table, key) : 0;
    return slot ? table->entries[slot - 1].value : NULL;
}

static void grow(Table *table) {
    table->entries =
        vector_reserve(table->arena, table->entries, table->count, &table->capacity, sizeof(TableEntry));
    table->slots = arena_allocate(table->arena, table->capacity * 2, sizeof(uint32_t));
    for (size_t index = 0; index < table->count; index++) {
        *find_slot(table, table->entries[index].key) = (uint32_t)index + 1;
    }
}

static TableEntry *find_or_add(Table *table, Text key) {
    if (table->count == table->capacity) {
        grow(table);
    }
    uint32_t *slot = find_slot(table, key);
    if (!*slot) {
        table->entries[table->count++] = (TableEntry){key, NULL};
        *slot = (uint32_t)table->count;
    }
    return &table->entries[*slot - 1];
}

void table_put(Table *table, Text key, void *value) {
    find_or_add(table, key)->value = value;
}

bool table_add(Table *table, Text key) {
    static char present;
    TableEntry *entry = find_or_add(table, key);
    bool added = !entry->value;
    entry->value = added ? &present : entry->value;
    return added;
}
