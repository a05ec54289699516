#include "value/path.h"

#include <ctype.h>

static void select_into(Arena *arena, const Value *value, const char *pattern, Values *found) {
    pattern += *pattern == '.';
    if (!value) {
        return;
    }
    if (!*pattern) {
        VECTOR_PUSH(arena, found, (Value *)value);
    } else if (*pattern == '[') {
        for (size_t index = 0; index < value_length(value); index++) {
            select_into(arena, value->items[index], pattern + strlen("[*]"), found);
        }
    } else if (*pattern == '*') {
        for (size_t index = 0; index < value_member_count(value); index++) {
            select_into(arena, value->members[index].value, pattern + 1, found);
        }
    } else {
        size_t length = strcspn(pattern, ".[");
        select_into(arena, value_get(value, (Text){pattern, length}), pattern + length, found);
    }
}

Values value_select(Arena *arena, const Value *root, const char *pattern) {
    Values found = {0};
    select_into(arena, root, pattern, &found);
    return found;
}

void path_add_key(Buffer *path, Text key) {
    bool plain = key.length > 0;
    for (size_t index = 0; index < key.length; index++) {
        plain = plain &&
                (isalnum((unsigned char)key.data[index]) || key.data[index] == '-' || key.data[index] == '_');
    }
    if (!plain || path->length) {
        buffer_add_byte(path, plain ? '.' : '[');
    }
    buffer_add(path, key);
    buffer_add_string(path, plain ? "" : "]");
}

Text path_last_key(Text path) {
    size_t dot = text_find_last(path, TEXT("."));
    return dot == TEXT_NOT_FOUND ? path : text_from(path, dot + 1);
}

typedef VECTOR(size_t) Positions;

// Collects the positions from the node up to `value`.
static bool find_node(Arena *arena, const Value *value, const Value *node, Positions *positions) {
    if (value == node) {
        return true;
    }
    size_t count = value_length(value) + value_member_count(value);
    for (size_t index = 0; index < count; index++) {
        const Value *child = value->kind == VALUE_LIST ? value->items[index] : value->members[index].value;
        if (find_node(arena, child, node, positions)) {
            VECTOR_PUSH(arena, positions, index);
            return true;
        }
    }
    return false;
}

Text value_path_to(Arena *arena, const Value *root, const Value *node) {
    SCRATCH(scratch);
    Positions positions = {0};
    Buffer path = {.arena = arena};
    find_node(scratch, root, node, &positions);
    for (size_t depth = positions.count; depth > 0; depth--) {
        size_t position = positions.items[depth - 1];
        if (root->kind == VALUE_LIST) {
            buffer_format(&path, "[%zu]", position);
            root = root->items[position];
        } else {
            path_add_key(&path, root->members[position].key);
            root = root->members[position].value;
        }
    }
    return buffer_text(&path);
}

// Conditions look like containerPort=80,protocol="TCP". A field that the item leaves to its default matches.
static bool item_matches(const Value *item, Text conditions) {
    bool matched = false;
    Text condition;
    while (text_next(&conditions, ',', &condition)) {
        Text key;
        Text wanted;
        int64_t number = 0;
        text_cut(condition, TEXT("="), &key, &wanted);
        wanted = text_without_suffix(text_without_prefix(wanted, TEXT("\"")), TEXT("\""));
        const Value *field = value_get(item, key);
        if (field && !text_equal(value_text(field), wanted) &&
            !(text_to_integer(wanted, &number) && value_integer(field, ~number) == number)) {
            return false;
        }
        matched = matched || field;
    }
    return matched;
}

static const Value *bracketed_child(const Value *value, Text inside) {
    int64_t position = 0;
    if (!value_is(value, VALUE_LIST)) {
        return value_get(value, inside);
    }
    if (text_to_integer(inside, &position)) {
        return value_item(value, (size_t)position);
    }
    for (size_t index = 0; index < value_length(value); index++) {
        if (item_matches(value->items[index], inside)) {
            return value->items[index];
        }
    }
    return NULL;
}

// The longest key that the path starts with, since keys may hold dots.
static const Member *leading_member(const Value *map, Text path) {
    const Member *longest = NULL;
    for (size_t index = 0; index < value_member_count(map); index++) {
        const Member *member = &map->members[index];
        size_t length = member->key.length;
        if (length && text_starts_with(path, member->key) && (!longest || length > longest->key.length) &&
            (path.length == length || path.data[length] == '.' || path.data[length] == '[')) {
            longest = member;
        }
    }
    return longest;
}

const Value *value_nearest(const Value *root, Text path) {
    path = text_without_prefix(path, TEXT("."));
    const Value *child = NULL;
    Text rest = {0};
    const Member *member = leading_member(root, path);
    if (member) {
        child = member->value;
        rest = text_from(path, member->key.length);
    } else if (text_starts_with(path, TEXT("["))) {
        Text inside;
        text_cut(text_from(path, 1), TEXT("]"), &inside, &rest);
        child = bracketed_child(root, inside);
    }
    return child ? value_nearest(child, rest) : root;
}
