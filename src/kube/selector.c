#include "kube/selector.h"

#include "base/buffer.h"

bool selector_map_matches(const Value *wanted, const Value *labels) {
    for (size_t index = 0; index < value_member_count(wanted); index++) {
        const Value *label = value_get(labels, wanted->members[index].key);
        if (!label || !text_equal(value_text(label), value_text(wanted->members[index].value))) {
            return false;
        }
    }
    return true;
}

bool selector_expression_matches(const Value *expression, const Value *labels) {
    const Value *label = value_get(labels, value_text_at(expression, "key"));
    const Value *values = value_at(expression, "values");
    Text relation = value_text_at(expression, "operator");
    if (text_among(relation, "In NotIn")) {
        return (label && value_has_text(values, value_text(label))) == text_is(relation, "In");
    }
    if (text_among(relation, "Exists DoesNotExist")) {
        return (label != NULL) == text_is(relation, "Exists");
    }
    int64_t number = 0;
    int64_t bound = 0;
    if (!text_to_integer(value_text(label), &number) ||
        !text_to_integer(value_text(value_item(values, 0)), &bound)) {
        return false;
    }
    return (text_is(relation, "Gt") && number > bound) || (text_is(relation, "Lt") && number < bound);
}

bool selector_matches(const Value *selector, const Value *labels) {
    const Value *expressions = value_at(selector, "matchExpressions");
    for (size_t index = 0; index < value_length(expressions); index++) {
        if (!selector_expression_matches(value_item(expressions, index), labels)) {
            return false;
        }
    }
    return selector_map_matches(value_at(selector, "matchLabels"), labels);
}

static Text format_expression(Arena *arena, const Value *expression) {
    Text key = value_text_at(expression, "key");
    Text relation = value_text_at(expression, "operator");
    if (text_among(relation, "Exists DoesNotExist")) {
        return text_format(arena, "%s%.*s", text_is(relation, "Exists") ? "" : "!", TEXT_ARG(key));
    }
    Texts values = value_texts(arena, value_at(expression, "values"));
    return text_format(arena, "%.*s %s (%s)", TEXT_ARG(key), text_lower(arena, relation).data,
                       text_join(arena, &values, TEXT(",")).data);
}

Text selector_format(Arena *arena, const Value *selector) {
    Texts terms = {0};
    const Value *labels = value_at(selector, "matchLabels");
    for (size_t index = 0; index < value_member_count(labels); index++) {
        Member label = labels->members[index];
        VECTOR_PUSH(arena, &terms,
                    text_format(arena, "%.*s=%.*s", TEXT_ARG(label.key), TEXT_ARG(value_text(label.value))));
    }
    const Value *expressions = value_at(selector, "matchExpressions");
    for (size_t index = 0; index < value_length(expressions); index++) {
        VECTOR_PUSH(arena, &terms, format_expression(arena, value_item(expressions, index)));
    }
    return text_join(arena, &terms, TEXT(","));
}
