#include "kube/config_data.h"

#include "base/codec.h"

static void add_entries(Arena *arena, Value *data, const Value *entries, bool encoded) {
    for (size_t index = 0; index < value_member_count(entries); index++) {
        Value *entry = entries->members[index].value;
        Text bytes;
        if (encoded && value_is(entry, VALUE_STRING) && base64_decode(arena, entry->text, &bytes)) {
            entry = value_copy_shallow(arena, entry);
            entry->text = bytes;
        }
        value_put(arena, data, entries->members[index].key, entry);
    }
}

Value *config_data(Arena *arena, const Value *object) {
    Value *data = value_new_map(arena);
    add_entries(arena, data, value_at(object, "data"), text_is(value_text_at(object, "kind"), "Secret"));
    add_entries(arena, data, value_at(object, "binaryData"), true);
    add_entries(arena, data, value_at(object, "stringData"), false);
    return data;
}
