#include "kube/hook.h"

static Texts annotated_words(Arena *arena, const Value *object, const char *annotation) {
    Texts words = {0};
    Text rest = object_annotation(object, annotation);
    Text word;
    while (text_next(&rest, ',', &word)) {
        word = text_lower(arena, text_trim(word));
        // Helm 2's name for a test.
        VECTOR_PUSH(arena, &words, text_is(word, "test-success") ? TEXT("test") : word);
    }
    return words;
}

Hook *hook_from_annotations(Arena *arena, const Value *object) {
    if (!value_get(value_at(object, "metadata.annotations"), TEXT("helm.sh/hook"))) {
        return NULL;
    }
    Hook *hook = ARENA_NEW(arena, Hook);
    hook->events = annotated_words(arena, object, "helm.sh/hook");
    hook->delete_policies = annotated_words(arena, object, "helm.sh/hook-delete-policy");
    hook->output_log_policies = annotated_words(arena, object, "helm.sh/hook-output-log-policy");
    // Like Helm, takes a weight that is no number for 0.
    (void)text_to_integer(object_annotation(object, "helm.sh/hook-weight"), &hook->weight);
    return hook;
}

bool hook_is_only_test(const Hook *hook) {
    for (size_t index = 0; hook && index < hook->events.count; index++) {
        if (!text_starts_with(hook->events.items[index], TEXT("test"))) {
            return false;
        }
    }
    return hook != NULL;
}

bool hook_has_policy(const Hook *hook, const char *policy) {
    if (!hook->delete_policies.count) {
        return text_is(text_of(policy), "before-hook-creation");
    }
    return texts_contain(&hook->delete_policies, text_of(policy));
}
