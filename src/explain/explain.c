#include "explain/explain.h"

#include "explain/kinds.h"

// Where faults are found side by side, the later ones here are the more likely to follow from the others.
static const char *const symptomatic_rules[] = {"container-crash", "job-failed", "probe-failing",
                                                "controller-stalled", "not-ready"};

static int rank(const Cause *cause) {
    int place = text_is(text_of(cause->finding->rule), "node-not-ready") ? -1 : 0;
    for (size_t index = 0; index < COUNT_OF(symptomatic_rules); index++) {
        place = strcmp(cause->finding->rule, symptomatic_rules[index]) ? place : (int)index + 1;
    }
    return place;
}

static int compare_causes(const void *left, const void *right) {
    const Cause *first = *(Cause *const *)left;
    const Cause *second = *(Cause *const *)right;
    int order = (int)second->finding->severity - (int)first->finding->severity;
    return order ? order : rank(first) - rank(second);
}

static void fold_symptoms(Inquiry *inquiry, const Cause *cause) {
    Finding *finding = cause->finding;
    if (cause->pods > 1) {
        finding_add_evidence(finding, "%zu pods are in this state", cause->pods);
    }
    Texts others = {0};
    for (size_t index = 0; index < cause->roots.count; index++) {
        ObjectId root = cause->roots.items[index]->id;
        if (!object_id_equal(root, finding->chain.items[0]) && !object_id_equal(root, finding->object)) {
            VECTOR_PUSH(inquiry->arena, &others, object_id_describe(inquiry->arena, root));
        }
    }
    if (others.count) {
        finding_add_evidence(finding, "it also holds back %s", inquiry_some(inquiry, &others));
    }
}

Explanation explain(Arena *arena, const Snapshot *snapshot, const Redactor *redactor,
                    const Question *question) {
    Table empty = {.arena = arena};
    Inquiry inquiry = {arena,          snapshot,         redactor,        question,
                       snapshot->time, .steps = empty,   .causes = empty, .wanted = empty,
                       .lists = empty, .indexes = empty, .kinds = empty,  .sampled = empty};
    if (question->survey) {
        explain_survey(&inquiry, question->namespace);
    }
    for (size_t index = 0; index < question->count; index++) {
        inquiry_follow(&inquiry, inquiry_get(&inquiry, question->objects[index]));
    }
    Causes *causes = &inquiry.result.causes;
    VECTOR_SORT(causes, compare_causes);
    for (size_t index = 0; index < causes->count; index++) {
        fold_symptoms(&inquiry, causes->items[index]);
        redact_finding(redactor, causes->items[index]->finding);
    }
    return inquiry.result;
}
