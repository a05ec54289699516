#include "source/helm/leaves.h"

#include "value/path.h"

static void add_leaves(Arena *arena, const Value *map, Texts *keys, Leaves *leaves) {
    for (size_t index = 0; index < value_member_count(map); index++) {
        Member member = map->members[index];
        VECTOR_PUSH(arena, keys, member.key);
        if (value_member_count(member.value)) {
            add_leaves(arena, member.value, keys, leaves);
        } else {
            Leaf leaf = {.value = member.value};
            Buffer path = {.arena = arena};
            for (size_t step = 0; step < keys->count; step++) {
                VECTOR_PUSH(arena, &leaf.keys, keys->items[step]);
                path_add_key(&path, keys->items[step]);
            }
            leaf.path = buffer_text(&path);
            VECTOR_PUSH(arena, leaves, leaf);
        }
        keys->count--;
    }
}

Leaves leaves_of(Arena *arena, const Value *values) {
    Leaves leaves = {0};
    add_leaves(arena, values, &(Texts){0}, &leaves);
    return leaves;
}

Value *leaf_in(const Leaf *leaf, const Value *values) {
    for (size_t step = 0; step < leaf->keys.count; step++) {
        values = value_get(values, leaf->keys.items[step]);
    }
    return (Value *)values;
}

static Value *replace_from(Arena *arena, const Leaf *leaf, size_t step, const Value *values,
                           const Value *replacement) {
    if (step == leaf->keys.count) {
        return (Value *)replacement;
    }
    Text key = leaf->keys.items[step];
    Value *map = value_is(values, VALUE_MAP) ? value_copy_shallow(arena, values) : value_new_map(arena);
    value_put(arena, map, key, replace_from(arena, leaf, step + 1, value_get(values, key), replacement));
    return map;
}

Value *leaf_replaced(Arena *arena, const Leaf *leaf, const Value *values, const Value *replacement) {
    return replace_from(arena, leaf, 0, values, replacement);
}
