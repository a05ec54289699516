// Repeatable items: a list item or a whole document is written once for each of their values.
#include "source/kots/application.h"

#include "template/limits.h"
#include "value/path.h"

typedef struct Repetition {
    Application *application;
    Text item;
    Text name; // of one of its values
} Repetition;

static Texts value_names(Application *application, Text item) {
    const Value *values = value_at(application->state, "values");
    Texts names = {0};
    for (size_t index = 0; index < value_member_count(values); index++) {
        if (text_equal(value_text_at(values->members[index].value, "repeatableItem"), item)) {
            VECTOR_PUSH(application->arena, &names, values->members[index].key);
        }
    }
    texts_sort(&names);
    return names;
}

static Text substitute(const Repetition *repetition, const Value *node, Text text) {
    return text_contains(text, repetition->item)
               ? kots_render_repeated(repetition->application, node, text, repetition->item, repetition->name)
               : text;
}

static Value *instance(const Repetition *repetition, const Value *node) {
    Arena *arena = repetition->application->arena;
    Value *copy = value_is(node, VALUE_MAP) ? value_new_map(arena) : value_copy_shallow(arena, node);
    value_place(copy, value_location(node));
    if (value_is(node, VALUE_STRING)) {
        copy->text = substitute(repetition, node, node->text);
    }
    for (size_t index = 0; index < value_length(node); index++) {
        copy->items[index] = instance(repetition, node->items[index]);
    }
    for (size_t index = 0; index < value_member_count(node); index++) {
        Member member = node->members[index];
        value_put(arena, copy, substitute(repetition, member.value, member.key),
                  instance(repetition, member.value));
    }
    return copy;
}

static Values instances(Application *application, Text item, const Value *node, bool renames) {
    Arena *arena = application->arena;
    Texts names = value_names(application, item);
    Values copies = {0};
    for (size_t index = 0; index < names.count && !application->head->incomplete; index++) {
        Value *copy = instance(&(Repetition){application, item, names.items[index]}, node);
        if (renames) {
            value_set_text(arena, value_ensure_map(arena, copy, "metadata"), "name", names.items[index]);
        }
        VECTOR_PUSH(arena, &copies, copy);
        if (arena_size(arena) - application->memory_start > TEMPLATE_LIMIT_MEMORY_BYTES) {
            kots_fault(application, "syntax", node, "repeating %.*s takes too much memory", TEXT_ARG(item));
        }
    }
    return copies;
}

// The copies go to the end of the list, as in KOTS.
static void repeat_list_item(Application *application, Text item, const Value *target, Value *document) {
    Text path = value_text_at(target, "yamlPath");
    size_t bracket = text_find_last(path, TEXT("["));
    Text list_path = text_slice(path, 0, bracket);
    Value *list = (Value *)value_nearest(document, list_path);
    int64_t position = -1;
    text_to_integer(text_without_suffix(text_from(path, list_path.length + 1), TEXT("]")), &position);
    const Value *node = value_item(list, (size_t)position);
    if (!node || !text_equal(value_path_to(application->arena, document, list), list_path)) {
        kots_fault(application, "syntax", value_at(target, "yamlPath"),
                   "%.*s has no list item at %.*s to repeat for %.*s",
                   TEXT_ARG(value_text_at(target, "name")), TEXT_ARG(path), TEXT_ARG(item));
        return;
    }
    value_remove_item(list, (size_t)position);
    Values copies = instances(application, item, node, false);
    for (size_t index = 0; index < copies.count; index++) {
        value_push(application->arena, list, copies.items[index]);
    }
}

static bool is_target(const Value *target, const Value *document) {
    static const char *const paths[][2] = {{"apiVersion", "apiVersion"},
                                           {"kind", "kind"},
                                           {"name", "metadata.name"},
                                           {"namespace", "metadata.namespace"}};
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        if (!text_equal(value_text_at(target, paths[index][0]), value_text_at(document, paths[index][1]))) {
            return false;
        }
    }
    return true;
}

bool kots_repeat(Application *application, Value *document, Values *copies) {
    Values items = kots_items(application);
    Text whole = {0};
    bool repeated = false;
    for (size_t index = 0; index < items.count; index++) {
        Text item = value_text_at(items.items[index], "name");
        const Value *targets = value_at(items.items[index], "templates");
        for (size_t position = 0; position < value_length(targets); position++) {
            const Value *target = targets->items[position];
            if (!is_target(target, document)) {
                continue;
            }
            repeated = true;
            if (value_text_at(target, "yamlPath").length) {
                repeat_list_item(application, item, target, document);
            } else {
                whole = item;
            }
        }
    }
    if (whole.length) {
        *copies = instances(application, whole, document, true);
    } else if (repeated) {
        VECTOR_PUSH(application->arena, copies, document);
    }
    return repeated;
}
