// Sprig's lists. None of these changes its argument. The `must` forms fail on the same input as the others.
#include "template/call.h"

#include "template/functions/cast.h"

#include <inttypes.h>

typedef enum End {
    FRONT,
    BACK,
} End;

typedef enum Filter {
    NOT_EMPTY,
    NOT_REPEATED,
    NOT_LISTED,
} Filter;

// NULL, having failed, if the argument is no list.
static const Value *list_at(TemplateCall *call, size_t index) {
    const Value *list = call->arguments[index];
    if (list->kind == VALUE_LIST) {
        return list;
    }
    return call_refuse(call, index, text_format(call->arena, "use %s on", call->function->name).data);
}

static void add_items(TemplateCall *call, Value *list, Value *const *items, size_t count) {
    for (size_t index = 0; index < count; index++) {
        value_push(call->arena, list, items[index]);
    }
}

static Value *copy_items(TemplateCall *call, Value *const *items, size_t count) {
    Value *list = call_new_list(call, count, FLAVOR_PLAIN);
    if (list) {
        add_items(call, list, items, count);
    }
    return list;
}

static Value *run_list(TemplateCall *call) {
    return copy_items(call, call->arguments, call->count);
}

static Value *run_add(TemplateCall *call) {
    const Value *list = list_at(call, 0);
    Value *result = list ? call_new_list(call, (size_t)list->count + 1, FLAVOR_PLAIN) : NULL;
    if (result) {
        add_items(call, result, call->arguments + 1, call_variant(call) == FRONT);
        add_items(call, result, list->items, list->count);
        add_items(call, result, call->arguments + 1, call_variant(call) == BACK);
    }
    return result;
}

static Value *run_end(TemplateCall *call) {
    const Value *list = list_at(call, 0);
    if (!value_length(list)) {
        return template_nil();
    }
    Value *item = list->items[call_variant(call) == FRONT ? 0 : list->count - 1];
    engine_note_read(call->set, item, TEMPLATE_VISITED);
    return item;
}

static Value *run_without_end(TemplateCall *call) {
    const Value *list = list_at(call, 0);
    if (!value_length(list)) {
        return new_list(call->arena, 0, FLAVOR_NIL);
    }
    return copy_items(call, list->items + (call_variant(call) == FRONT), list->count - 1);
}

static Value *run_reverse(TemplateCall *call) {
    const Value *list = list_at(call, 0);
    Value *result = list ? call_new_list(call, list->count, FLAVOR_PLAIN) : NULL;
    for (size_t left = result ? list->count : 0; left > 0; left--) {
        value_push(call->arena, result, list->items[left - 1]);
    }
    return result;
}

static bool is_among(TemplateCall *call, const Value *wanted, Value *const *items, size_t count) {
    for (size_t index = 0; index < count && !call->set->failed; index++) {
        if (deep_equal(call->set, wanted, items[index])) {
            return true;
        }
    }
    return false;
}

static bool passes(TemplateCall *call, const Value *item, const Value *kept) {
    switch ((Filter)call_variant(call)) {
    case NOT_EMPTY:
        return is_true(item);
    case NOT_REPEATED:
        return !is_among(call, item, kept->items, kept->count);
    default:
        return !is_among(call, item, call->arguments + 1, call->count - 1);
    }
}

static Value *run_filter(TemplateCall *call) {
    const Value *list = list_at(call, 0);
    Value *kept = list ? call_new_list(call, list->count, FLAVOR_PLAIN) : NULL;
    for (size_t index = 0; kept && index < list->count; index++) {
        add_items(call, kept, list->items + index, passes(call, list->items[index], kept));
    }
    return kept;
}

static Value *run_has(TemplateCall *call) {
    const Value *list = call->arguments[1]->kind == VALUE_NULL ? NULL : list_at(call, 1);
    return template_boolean(list && is_among(call, call->arguments[0], list->items, list->count));
}

static Value *run_slice(TemplateCall *call) {
    const Value *list = list_at(call, 0);
    if (!value_length(list)) {
        return template_nil();
    }
    int64_t start = call->count > 1 ? cast_to_integer(call->arguments[1]) : 0;
    int64_t end = call->count > 2 ? cast_to_integer(call->arguments[2]) : list->count;
    if (start < 0 || start > end || end > list->count) {
        return template_fail(call, "cannot take %" PRId64 " to %" PRId64 " of a list of %u", start, end,
                             list->count);
    }
    return new_slice(call->arena, list, (size_t)start, (size_t)end);
}

static Value *run_concat(TemplateCall *call) {
    size_t count = 0;
    for (size_t index = 0; index < call->count; index++) {
        count += value_length(list_at(call, index));
    }
    Value *result = call->set->failed ? NULL : call_new_list(call, count, count ? FLAVOR_PLAIN : FLAVOR_NIL);
    for (size_t index = 0; result && index < call->count; index++) {
        add_items(call, result, call->arguments[index]->items, call->arguments[index]->count);
    }
    return result;
}

static Value *run_chunk(TemplateCall *call) {
    const Value *list = list_at(call, 1);
    if (call_integer(call, 0) < 1) {
        return template_fail(call, "%s needs a size of at least 1", call->function->name);
    }
    size_t size = (size_t)call_integer(call, 0);
    Value *chunks = new_list(call->arena, 0, FLAVOR_LISTS);
    for (size_t start = 0; start < value_length(list) && !call->set->failed; start += size) {
        size_t left = list->count - start;
        value_push(call->arena, chunks, copy_items(call, list->items + start, left < size ? left : size));
    }
    return chunks;
}

const TemplateFunction sprig_lists[] = {
    {"list", "p*", run_list},
    {"tuple", "p*", run_list},
    {"append", "pp", run_add, BACK},
    {"mustAppend", "pp", run_add, BACK},
    {"push", "pp", run_add, BACK},
    {"mustPush", "pp", run_add, BACK},
    {"prepend", "pp", run_add, FRONT},
    {"mustPrepend", "pp", run_add, FRONT},
    {"first", "p", run_end, FRONT},
    {"mustFirst", "p", run_end, FRONT},
    {"last", "p", run_end, BACK},
    {"mustLast", "p", run_end, BACK},
    {"rest", "p", run_without_end, FRONT},
    {"mustRest", "p", run_without_end, FRONT},
    {"initial", "p", run_without_end, BACK},
    {"mustInitial", "p", run_without_end, BACK},
    {"reverse", "p", run_reverse},
    {"mustReverse", "p", run_reverse},
    {"compact", "p", run_filter, NOT_EMPTY},
    {"mustCompact", "p", run_filter, NOT_EMPTY},
    {"uniq", "v", run_filter, NOT_REPEATED},
    {"mustUniq", "v", run_filter, NOT_REPEATED},
    {"without", "vv*", run_filter, NOT_LISTED},
    {"mustWithout", "vv*", run_filter, NOT_LISTED},
    {"has", "vv", run_has},
    {"mustHas", "vv", run_has},
    {"slice", "pv*", run_slice},
    {"mustSlice", "pv*", run_slice},
    {"concat", "p*", run_concat},
    {"chunk", "ip", run_chunk},
    {"mustChunk", "ip", run_chunk},
    {0},
};
