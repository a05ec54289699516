// Sprig's maps. set, unset and merge change their first argument, and charts rely on that.
#include "template/call.h"

// NULL where the key is missing.
static Value *look_up(TemplateCall *call, const Value *map, Text key) {
    Value *found = value_get(map, key);
    engine_note_read(call->set, found, TEMPLATE_VISITED);
    return found;
}

static Value *run_dict(TemplateCall *call) {
    Value *map = value_new_map(call->arena);
    value_reserve(call->arena, map, (call->count + 1) / 2);
    for (size_t index = 0; index < call->count; index += 2) {
        Text key = call_to_text(call, call->arguments[index]);
        call->set->steps += key.length / TEMPLATE_STEP_BYTES;
        value_put(call->arena, map, key,
                  index + 1 < call->count ? call->arguments[index + 1] : call_string(call, TEXT("")));
    }
    return map;
}

static Value *run_get(TemplateCall *call) {
    Value *found = look_up(call, call->arguments[0], call_text(call, 1));
    return found ? found : call_string(call, TEXT(""));
}

static Value *run_has_key(TemplateCall *call) {
    return template_boolean(look_up(call, call->arguments[0], call_text(call, 1)) != NULL);
}

static Value *run_set(TemplateCall *call) {
    Value *map = call->arguments[0];
    if (is_typed_nil(map)) {
        call->arguments[0] = template_nil();
        return call_refuse(call, 0, "set a key of");
    }
    value_put(call->arena, map, call_text(call, 1), call->arguments[2]);
    return map;
}

static Value *run_unset(TemplateCall *call) {
    call->set->steps += call->arguments[0]->count / 4;
    value_remove(call->arguments[0], call_text(call, 1));
    return call->arguments[0];
}

static Value *run_pluck(TemplateCall *call) {
    Value *list = new_list(call->arena, call->count - 1, FLAVOR_PLAIN);
    for (size_t index = 1; index < call->count; index++) {
        Value *found = look_up(call, call->arguments[index], call_text(call, 0));
        if (found) {
            value_push(call->arena, list, found);
        }
    }
    return list;
}

// Go gives these in an order that changes from run to run. The variant says whether keys are wanted.
static Value *run_members(TemplateCall *call) {
    Value *list = new_list(call->arena, 0, call_variant(call) ? FLAVOR_STRINGS : FLAVOR_PLAIN);
    for (size_t argument = 0; argument < call->count && engine_spend(call->set, 1); argument++) {
        const Member *members = sorted_members(call->set, call->arguments[argument]);
        for (size_t index = 0; index < call->arguments[argument]->count; index++) {
            Member member = members[index];
            engine_note_read(call->set, member.value, TEMPLATE_VISITED);
            value_push(call->arena, list, call_variant(call) ? call_string(call, member.key) : member.value);
        }
    }
    return list;
}

static Value *run_pick(TemplateCall *call) {
    Value *picked = value_new_map(call->arena);
    for (size_t index = 1; index < call->count; index++) {
        Value *found = look_up(call, call->arguments[0], call_text(call, index));
        if (found) {
            value_put(call->arena, picked, call_text(call, index), found);
        }
    }
    return picked;
}

static Value *run_omit(TemplateCall *call) {
    Value *rest = value_copy_shallow(call->arena, call->arguments[0]);
    rest->flavor = FLAVOR_PLAIN;
    for (size_t index = 1; index < call->count && engine_spend(call->set, rest->count / 4); index++) {
        value_remove(rest, call_text(call, index));
    }
    return rest;
}

// Without `overwrite`, false, 0 and "" give way as if they were missing. What is taken is shared, not copied.
static void merge(TemplateSet *set, Value *target, const Value *source, bool overwrite, size_t depth) {
    for (size_t index = 0; index < source->count && engine_descend(set, depth); index++) {
        Member given = source->members[index];
        Value *existing = value_get(target, given.key);
        bool both_maps = value_is(existing, VALUE_MAP) && given.value->kind == VALUE_MAP;
        if (both_maps && !is_typed_nil(existing)) {
            merge(set, existing, given.value, overwrite, depth + 1);
        }
        bool fills_gap = !is_true(existing) && given.value->kind != VALUE_NULL;
        if (fills_gap || (overwrite && !both_maps)) {
            value_put(set->arena, target, given.key, given.value);
        }
    }
}

static Value *run_merge(TemplateCall *call) {
    Value *target = call->arguments[0];
    for (size_t index = 1; index < call->count; index++) {
        if (is_typed_nil(target) && !is_typed_nil(call->arguments[index])) {
            target = value_new_map(call->arena);
        }
        merge(call->set, target, call->arguments[index], call_variant(call), 0);
    }
    return target;
}

// Nothing else can be changed, so only maps and the lists that may hold them are copied.
static Value *copy(TemplateSet *set, Value *value, size_t depth) {
    if ((value->kind != VALUE_MAP && value->kind != VALUE_LIST) || !engine_descend(set, depth)) {
        return value;
    }
    Value *result = value_copy_shallow(set->arena, value);
    set->steps += value->count / 8;
    for (size_t index = 0; index < result->count && !set->failed; index++) {
        Value **child = result->kind == VALUE_MAP ? &result->members[index].value : &result->items[index];
        *child = copy(set, *child, depth + 1);
    }
    return result;
}

static Value *run_deep_copy(TemplateCall *call) {
    Value *value = call->arguments[0];
    return value->kind == VALUE_NULL ? call_refuse(call, 0, "copy") : copy(call->set, value, 0);
}

// dig KEY... DEFAULT MAP
static Value *run_dig(TemplateCall *call) {
    Value *value = call->arguments[call->count - 1];
    if (value->kind != VALUE_MAP) {
        return call_refuse(call, call->count - 1, "dig into");
    }
    for (size_t index = 0; index + 2 < call->count; index++) {
        if (!is_string(call->arguments[index])) {
            return call_refuse(call, index, "dig for");
        }
        if (value && value->kind != VALUE_MAP) {
            return template_fail(call, "cannot dig into \"%.*s\": it is %s",
                                 TEXT_ARG(call_text(call, index - 1)), describe_type(call->set, value));
        }
        value = look_up(call, value, call_text(call, index));
    }
    return value ? value : call->arguments[call->count - 2];
}

const TemplateFunction sprig_dicts[] = {
    {"dict", "p*", run_dict},
    {"get", "Ms", run_get},
    {"hasKey", "Ms", run_has_key},
    {"set", "Msp", run_set},
    {"unset", "Ms", run_unset},
    {"pluck", "sM*", run_pluck},
    {"keys", "M*", run_members, true},
    {"values", "M", run_members, false},
    {"pick", "Ms*", run_pick},
    {"omit", "Ms*", run_omit},
    {"merge", "mm*", run_merge, false},
    {"mustMerge", "mm*", run_merge, false},
    {"mergeOverwrite", "mm*", run_merge, true},
    {"mustMergeOverwrite", "mm*", run_merge, true},
    {"deepCopy", "v", run_deep_copy},
    {"mustDeepCopy", "v", run_deep_copy},
    {"dig", "pppp*", run_dig},
    {0},
};
