// Objects and mounts that leave a release because a default of the chart has changed.
#include "kube/pod.h"
#include "source/helm/probe/drift.h"
#include "value/path.h"

// Switches that are new in a chart are many, and seldom the cause.
#define MOST_NEW_SWITCHES 24

static void add_parts(Table *parts, const Object *object, const char *what, const char *pattern) {
    Values found = value_select(parts->arena, pod_spec(object), pattern);
    for (size_t index = 0; index < found.count; index++) {
        table_put(parts,
                  text_format(parts->arena, "the %s %.*s of %.*s", what,
                              TEXT_ARG(value_text(found.items[index])),
                              TEXT_ARG(object_id_describe(parts->arena, object->id))),
                  (void *)object);
    }
}

// The object that has each, by its description.
static Table parts_of(Arena *arena, const Release *release) {
    Table parts = {.arena = arena};
    for (size_t index = 0; release && index < release->objects.count; index++) {
        Object *object = release->objects.items[index];
        if (object->role == ROLE_MAIN) {
            table_put(&parts, object_id_describe(arena, object->id), object);
            add_parts(&parts, object, "mount", "containers[*].volumeMounts[*].mountPath");
            add_parts(&parts, object, "claim", "volumes[*].persistentVolumeClaim.claimName");
        }
    }
    return parts;
}

// The mounts of an object that is itself gone are not listed.
static Texts lost_parts(const Upgrade *upgrade) {
    Arena *arena = upgrade->arena;
    Table before = parts_of(arena, upgrade->probe->previous);
    Table after = parts_of(arena, upgrade->probe->release);
    Texts lost = {0};
    for (size_t index = 0; index < before.count; index++) {
        Text part = before.entries[index].key;
        Text owner = object_id_describe(arena, ((const Object *)before.entries[index].value)->id);
        if (!table_get(&after, part) && (text_equal(part, owner) || table_get(&after, owner))) {
            VECTOR_PUSH(arena, &lost, part);
        }
    }
    return lost;
}

// Takes from `lost` what comes back with another value for the default.
static void try_default(const Upgrade *upgrade, const Leaf *leaf, const Value *value, Texts *lost) {
    SCRATCH(scratch);
    Table parts = parts_of(scratch, trial_release(scratch, upgrade->probe,
                                                  leaf_replaced(scratch, leaf, upgrade->config, value)));
    ValuesDrift *drift = NULL;
    size_t kept = 0;
    for (size_t index = 0; index < lost->count; index++) {
        if (table_get(&parts, lost->items[index])) {
            drift = drift ? drift : upgrade_add_drift(upgrade, DRIFT_LOST, leaf);
            upgrade_add_text(upgrade, &drift->details, lost->items[index]);
        } else {
            lost->items[kept++] = lost->items[index];
        }
    }
    lost->count = kept;
}

void drift_find_lost(Upgrade *upgrade) {
    Texts lost = lost_parts(upgrade);
    Leaves defaults = leaves_of(upgrade->arena, lost.count ? upgrade->new_defaults : NULL);
    Leaves new_switches = {0};
    for (size_t index = 0; index < defaults.count && lost.count && trial_allowed(upgrade->probe); index++) {
        const Leaf *leaf = &defaults.items[index];
        const Value *old = leaf_in(leaf, upgrade->old_defaults);
        if (leaf_in(leaf, upgrade->config) || leaf_in(leaf, upgrade->old_config)) {
            continue;
        }
        if (old && !value_equal(old, leaf->value)) {
            try_default(upgrade, leaf, old, &lost);
        } else if (!old && value_is(leaf->value, VALUE_BOOLEAN) && !leaf->value->boolean) {
            VECTOR_PUSH(upgrade->arena, &new_switches, *leaf);
        }
    }
    for (size_t index = 0; index < new_switches.count && index < MOST_NEW_SWITCHES && lost.count; index++) {
        try_default(upgrade, &new_switches.items[index], value_new_boolean(upgrade->arena, true), &lost);
    }
}
