#include "value/json_patch.h"

void json_patch_add(Arena *arena, Value *patch, const char *name, const char *path, Value *value) {
    Value *operation = value_new_map(arena);
    value_set_text(arena, operation, "op", text_of(name));
    value_set_text(arena, operation, "path", text_of(path));
    value_set(arena, operation, "value", value);
    value_push(arena, patch, operation);
}
