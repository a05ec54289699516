#include "check/verdict.h"

#include "check/rule.h"

bool verdict_allow(Arena *arena, Verdict *verdict, Text entry, Error *error) {
    Text rule;
    Text object;
    if (text_cut(entry, TEXT(":"), &rule, &object) && !text_contains(object, TEXT("/"))) {
        return error_set(error, "\"%.*s\" is not RULE:KIND/NAME", TEXT_ARG(entry));
    }
    if (!rules_require(rule, error)) {
        return false;
    }
    VECTOR_PUSH(arena, &verdict->allowed, entry);
    return true;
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
