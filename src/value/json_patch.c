#include "value/json_patch.h"

void json_patch_add(Arena *arena, Value *patch, const char *name, const char *path, Value *value) {
    Value *operation = value_new_map(arena);
    value_set_text(arena, operation, "op", text_of(name));
    value_set_text(arena, operation, "path", text_of(path));
    value_set(arena, operation, "value", value);
    value_push(arena, patch, operation);
}

Value *merge_patch_between(Arena *arena, const Value *before, const Value *after) {
    Value *patch = value_new_map(arena);
    for (size_t index = 0; index < value_member_count(before); index++) {
        if (!value_get(after, before->members[index].key)) {
            value_put(arena, patch, before->members[index].key, value_new_null(arena));
        }
    }
    for (size_t index = 0; index < value_member_count(after); index++) {
        Member member = after->members[index];
        const Value *old = value_get(before, member.key);
        bool nested = value_is(old, VALUE_MAP) && value_is(member.value, VALUE_MAP);
        if (old != member.value) {
            value_put(arena, patch, member.key,
                      nested ? merge_patch_between(arena, old, member.value) : member.value);
        }
    }
    return patch;
}
