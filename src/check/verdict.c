#include "check/verdict.h"

#include "check/rule.h"

bool verdict_allow(Arena *arena, Verdict *verdict, Text entry, Error *error) {
    Text rule;
    Text object;
    if (text_cut(entry, TEXT(":"), &rule, &object) && !text_contains(object, TEXT("/"))) {
        return error_set(error, "\"%.*s\" is not RULE:KIND/NAME", TEXT_ARG(entry));
    }
    if (rules_find(rule)) {
        VECTOR_PUSH(arena, &verdict->allowed, entry);
        return true;
    }
    Texts ids = {0};
    for (size_t index = 0; index < rules_count(); index++) {
        VECTOR_PUSH(arena, &ids, text_of(rules_at(index)->id));
    }
    Text nearest = texts_nearest(&ids, rule);
    if (nearest.length) {
        return error_set(error, "there is no rule \"%.*s\"; did you mean %.*s?", TEXT_ARG(rule),
                         TEXT_ARG(nearest));
    }
    return error_set(error, "there is no rule \"%.*s\"; refit explain lists them", TEXT_ARG(rule));
}

bool verdict_allows(const Verdict *verdict, const char *rule, ObjectId object) {
    for (size_t index = 0; index < verdict->allowed.count; index++) {
        Text allowed;
        Text argument;
        bool limited = text_cut(verdict->allowed.items[index], TEXT(":"), &allowed, &argument);
        if (text_is(allowed, rule) && (!limited || object_id_matches(object, argument))) {
            return true;
        }
    }
    return false;
}

bool verdict_passes(const Verdict *verdict, Findings *findings) {
    for (size_t index = 0; index < findings->count; index++) {
        Finding *finding = findings->items[index];
        finding->allowed = finding->allowed || verdict_allows(verdict, finding->rule, finding->object);
    }
    return !findings_count(findings, SEVERITY_ERROR) &&
           !(verdict->strict && findings_count(findings, SEVERITY_WARNING));
}
