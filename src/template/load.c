// Adds parsed texts to a set.
#include "base/parallel.h"
#include "template/engine.h"

#include <stdatomic.h>

typedef struct Batch {
    const TemplateSet *set;
    TemplateSource *sources;
    ParsedText **parsed;
    atomic_size_t memory; // of the set, with the trees made so far
} Batch;

static size_t room_beside(size_t used) {
    return used < TEMPLATE_LIMIT_MEMORY_BYTES ? TEMPLATE_LIMIT_MEMORY_BYTES - used : 0;
}

// A blank definition does not replace one that the set has.
static void adopt(const TemplateSet *set, const Table *definitions, Table *target) {
    for (size_t index = 0; index < definitions->count; index++) {
        Definition *definition = definitions->entries[index].value;
        if (!syntax_is_blank(definition) || !engine_find(set, definition->name)) {
            table_put(target, definition->name, definition);
        }
    }
}

ParsedText *engine_parse_text(TemplateSet *set, const SourceFile *file, Error *error) {
    ParsedText *parsed =
        syntax_parse(set->arena, set, TEXT(""), file, room_beside(engine_memory(set)), error);
    if (parsed) {
        Table kept = {.arena = set->arena};
        adopt(set, &parsed->definitions, &kept);
        parsed->definitions = kept;
    }
    return parsed;
}

static void parse_source(Arena *arena, size_t index, void *context) {
    Batch *batch = context;
    TemplateSource *source = &batch->sources[index];
    size_t before = arena_size(arena);
    Error error;
    batch->parsed[index] =
        syntax_parse(arena, batch->set, source->name, source->file, room_beside(batch->memory), &error);
    if (!batch->parsed[index]) {
        source->error = memcpy(ARENA_NEW(arena, Error), &error, sizeof(error));
    }
    batch->memory += arena_size(arena) - before;
}

void template_parse_all(TemplateSet *set, TemplateSource *sources, size_t count) {
    Batch batch = {set, sources, arena_allocate(set->arena, count, sizeof(ParsedText *))};
    batch.memory = engine_memory(set);
    size_t bytes = 0;
    for (size_t index = 0; index < count; index++) {
        bytes += sources[index].file->content.length;
    }
    parallel_for(set->arena, count, bytes, parse_source, &batch);
    size_t counted = engine_memory(set);
    set->memory_elsewhere += batch.memory > counted ? batch.memory - counted : 0;
    for (size_t index = 0; index < count; index++) {
        VECTOR_PUSH(set->arena, &set->files, sources[index].file);
        if (batch.parsed[index]) {
            adopt(set, &batch.parsed[index]->definitions, &set->definitions);
        }
    }
}

bool template_parse(TemplateSet *set, Text name, const SourceFile *file, Error *error) {
    TemplateSource source = {name, file};
    template_parse_all(set, &source, 1);
    if (source.error) {
        *error = *source.error;
    }
    return !source.error;
}
