#include "kube/snapshot.h"

#include "base/limits.h"

typedef struct Slot {
    Object *object; // NULL once it is removed
    Arena *own;     // holds an object that came from snapshot_update
} Slot;

typedef VECTOR(Slot *) Slots;

static void free_slots(void *context) {
    const Snapshot *snapshot = context;
    for (size_t index = 0; index < snapshot->objects.count; index++) {
        arena_free(((Slot *)snapshot->objects.entries[index].value)->own);
    }
    for (size_t index = 0; index < snapshot->logs.count; index++) {
        arena_free(((KeptLog *)snapshot->logs.entries[index].value)->own);
    }
}

Snapshot *snapshot_new(Arena *arena) {
    Snapshot *snapshot = ARENA_NEW(arena, Snapshot);
    Table empty = {.arena = arena};
    *snapshot = (Snapshot){.arena = arena, .objects = empty, .kinds = empty, .scopes = empty, .logs = empty};
    arena_defer(arena, free_slots, snapshot);
    return snapshot;
}

static void add_to_scope(Snapshot *snapshot, ObjectId scope, Slot *slot) {
    Slots *slots = object_table_get(&snapshot->kinds, scope);
    if (!slots) {
        slots = ARENA_NEW(snapshot->arena, Slots);
        object_table_put(&snapshot->kinds, scope, slots);
    }
    VECTOR_PUSH(snapshot->arena, slots, slot);
}

static void fill_slot(Snapshot *snapshot, ObjectId id, Slot content) {
    Slot *slot = object_table_get(&snapshot->objects, id);
    if (!slot) {
        slot = ARENA_NEW(snapshot->arena, Slot);
        object_table_put(&snapshot->objects, id, slot);
        add_to_scope(snapshot, (ObjectId){.group = id.group, .kind = id.kind}, slot);
        if (id.namespace.length) {
            add_to_scope(snapshot, (ObjectId){id.group, id.kind, id.namespace, {0}}, slot);
        }
    }
    arena_free(slot->own);
    *slot = content;
}

void snapshot_put(Snapshot *snapshot, Value *value) {
    Object *object = object_new(snapshot->arena, value);
    fill_slot(snapshot, object->id, (Slot){object, NULL});
}

void snapshot_update(Snapshot *snapshot, const Value *value) {
    Arena *own = arena_new();
    Object *object = object_new(own, value_detach(own, value));
    fill_slot(snapshot, object->id, (Slot){object, own});
}

void snapshot_remove(Snapshot *snapshot, ObjectId id) {
    fill_slot(snapshot, id, (Slot){0});
}

void snapshot_mark(Snapshot *snapshot, ObjectId scope, Presence missing) {
    Presence *mark = object_table_get(&snapshot->scopes, scope);
    if (!mark) {
        mark = ARENA_NEW(snapshot->arena, Presence);
        object_table_put(&snapshot->scopes, scope, mark);
    }
    *mark = missing;
}

Object *snapshot_get(const Snapshot *snapshot, ObjectId id) {
    const Slot *slot = snapshot ? object_table_get(&snapshot->objects, id) : NULL;
    return slot ? slot->object : NULL;
}

Presence snapshot_presence(const Snapshot *snapshot, ObjectId id) {
    if (!snapshot) {
        return PRESENCE_UNREAD;
    }
    const Slot *slot = object_table_get(&snapshot->objects, id);
    if (slot) {
        return slot->object ? PRESENCE_PRESENT : PRESENCE_ABSENT;
    }
    // The best-informed scope decides: a refused list does not undo a successful read.
    const ObjectId scopes[] = {
        id, {id.group, id.kind, id.namespace, {0}}, {.group = id.group, .kind = id.kind}};
    Presence presence = PRESENCE_UNREAD;
    for (size_t index = 0; index < COUNT_OF(scopes); index++) {
        const Presence *mark = object_table_get(&snapshot->scopes, scopes[index]);
        presence = mark && *mark > presence ? *mark : presence;
    }
    return presence;
}

Objects snapshot_list(Arena *arena, const Snapshot *snapshot, ObjectId scope) {
    scope.name = TEXT("");
    const Slots *slots = snapshot ? object_table_get(&snapshot->kinds, scope) : NULL;
    Objects objects = {0};
    for (size_t index = 0; slots && index < slots->count; index++) {
        if (slots->items[index]->object) {
            VECTOR_PUSH(arena, &objects, slots->items[index]->object);
        }
    }
    return objects;
}

Objects snapshot_all(Arena *arena, const Snapshot *snapshot) {
    Objects objects = {0};
    for (size_t index = 0; snapshot && index < snapshot->objects.count; index++) {
        const Slot *slot = snapshot->objects.entries[index].value;
        if (slot->object) {
            VECTOR_PUSH(arena, &objects, slot->object);
        }
    }
    return objects;
}

ObjectIds snapshot_kinds(Arena *arena, const Snapshot *snapshot) {
    ObjectIds kinds = {0};
    for (size_t index = 0; index < snapshot->kinds.count; index++) {
        ObjectId scope = object_id_from_key(snapshot->kinds.entries[index].key);
        if (!scope.namespace.length) {
            VECTOR_PUSH(arena, &kinds, scope);
        }
    }
    return kinds;
}

ScopeMarks snapshot_marks(Arena *arena, const Snapshot *snapshot) {
    ScopeMarks marks = {0};
    for (size_t index = 0; index < snapshot->scopes.count; index++) {
        TableEntry entry = snapshot->scopes.entries[index];
        VECTOR_PUSH(arena, &marks, (ScopeMark){object_id_from_key(entry.key), *(Presence *)entry.value});
    }
    for (size_t index = 0; index < snapshot->objects.count; index++) {
        TableEntry entry = snapshot->objects.entries[index];
        if (!((Slot *)entry.value)->object) {
            VECTOR_PUSH(arena, &marks, (ScopeMark){object_id_from_key(entry.key), PRESENCE_ABSENT});
        }
    }
    return marks;
}

Object *snapshot_definition(const Snapshot *snapshot, Text group, Text kind) {
    const ApiKind *served = discovery_find(snapshot ? snapshot->discovery : NULL, group, TEXT(""), kind);
    SCRATCH(scratch);
    return served ? snapshot_get(snapshot, api_kind_definition_id(scratch, served)) : NULL;
}

static Text log_key(Arena *arena, LogId id) {
    return text_format(arena, "%.*s/%.*s/%.*s/%d", TEXT_ARG(id.namespace), TEXT_ARG(id.pod),
                       TEXT_ARG(id.container), id.previous);
}

void snapshot_put_log(Snapshot *snapshot, LogId id, Text log) {
    SCRATCH(scratch);
    KeptLog *kept = table_get(&snapshot->logs, log_key(scratch, id));
    if (!kept) {
        Arena *arena = snapshot->arena;
        kept = ARENA_NEW(arena, KeptLog);
        kept->id = (LogId){text_copy(arena, id.namespace), text_copy(arena, id.pod),
                           text_copy(arena, id.container), id.previous};
        table_put(&snapshot->logs, log_key(arena, id), kept);
    }
    if (log.length > LIMIT_LOG_BYTES) {
        // From the start of a line, since half of a secret would not be recognised.
        log = text_from(log, log.length - LIMIT_LOG_BYTES);
        size_t end = text_find(log, TEXT("\n"));
        log = text_from(log, end == TEXT_NOT_FOUND ? log.length : end + 1);
    }
    arena_free(kept->own);
    kept->own = arena_new();
    kept->text = text_copy(kept->own, log);
}

const Text *snapshot_log(const Snapshot *snapshot, LogId id) {
    SCRATCH(scratch);
    const KeptLog *log = snapshot ? table_get(&snapshot->logs, log_key(scratch, id)) : NULL;
    return log ? &log->text : NULL;
}
