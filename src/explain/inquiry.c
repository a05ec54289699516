#include "explain/inquiry.h"

#include "explain/kinds.h"

// Far deeper than any real chain of owners and references.
#define DEEPEST_CHAIN 32

struct Link {
    const Object *object;
    Link *parent;
    size_t depth;
    Causes causes;
};

static void add_cause(Arena *arena, Causes *causes, Cause *cause) {
    for (size_t index = 0; index < causes->count; index++) {
        if (causes->items[index] == cause) {
            return;
        }
    }
    VECTOR_PUSH(arena, causes, cause);
}

// Hands an object's causes to what waits for it. A survey counts no object that a chain already shows.
static void pass_up(Inquiry *inquiry, const Link *step, bool is_repeated) {
    for (size_t index = 0; index < step->causes.count; index++) {
        Cause *cause = step->causes.items[index];
        if (inquiry->step) {
            add_cause(inquiry->arena, &inquiry->step->causes, cause);
        } else if (step->depth == 1 ? !is_repeated : !inquiry->question->survey) {
            VECTOR_PUSH(inquiry->arena, &cause->roots, (Object *)step->object);
        }
    }
}

void inquiry_enter(Inquiry *inquiry, const Object *object) {
    Link *step = ARENA_NEW(inquiry->arena, Link);
    *step = (Link){object, inquiry->step, inquiry->step ? inquiry->step->depth + 1 : 1};
    inquiry->step = step;
}

Causes inquiry_leave(Inquiry *inquiry) {
    const Link *step = inquiry->step;
    inquiry->step = step->parent;
    pass_up(inquiry, step, false);
    return step->causes;
}

Causes inquiry_follow(Inquiry *inquiry, const Object *object) {
    if (!object || (inquiry->step && inquiry->step->depth >= DEEPEST_CHAIN)) {
        return (Causes){0};
    }
    const Link *known = object_table_get(&inquiry->steps, object->id);
    if (known) {
        pass_up(inquiry, known, true);
        return known->causes;
    }
    inquiry_enter(inquiry, object);
    object_table_put(&inquiry->steps, object->id, inquiry->step);
    inquiry->result.examined++;
    explain_object(inquiry, object);
    return inquiry_leave(inquiry);
}

Causes inquiry_follow_all(Inquiry *inquiry, const Objects *objects) {
    Causes all = {0};
    for (size_t item = 0; item < objects->count; item++) {
        Causes causes = inquiry_follow(inquiry, objects->items[item]);
        for (size_t index = 0; index < causes.count; index++) {
            add_cause(inquiry->arena, &all, causes.items[index]);
        }
    }
    return all;
}

const Object *inquiry_present(const Inquiry *inquiry) {
    return inquiry->step->object;
}

Causes inquiry_found(const Inquiry *inquiry) {
    return inquiry->step->causes;
}

bool inquiry_is_asked(const Inquiry *inquiry) {
    return !inquiry->question->survey && inquiry->question->count == 1 && inquiry->step->depth == 1;
}

bool causes_are_known(Causes causes) {
    for (size_t index = 0; index < causes.count; index++) {
        if (causes.items[index]->outlook != OUTLOOK_UNKNOWN) {
            return true;
        }
    }
    return false;
}

void causes_add_symptom(Causes causes, const char *symptom) {
    enum {
        MOST_EVIDENCE = 12
    };
    for (size_t index = 0; index < causes.count; index++) {
        Finding *finding = causes.items[index]->finding;
        if (finding->evidence.count < MOST_EVIDENCE && !texts_contain(&finding->evidence, text_of(symptom))) {
            finding_add_evidence(finding, "%s", symptom);
        }
    }
}

static Text key_of(Inquiry *inquiry, Blame blame) {
    if (blame.key) {
        return text_of(blame.key);
    }
    const char *subject = inquiry_name(inquiry, workload_of(inquiry->step->object));
    return text_format(inquiry->arena, "%s %s", blame.rule, subject);
}

static void count_under(Inquiry *inquiry, Cause *cause, Blame blame) {
    if (blame.outlook > cause->outlook || (blame.outlook == cause->outlook && blame.tried > cause->tried)) {
        cause->outlook = blame.outlook;
        cause->tried = blame.tried;
    }
    if (blame.benign) {
        cause->finding->severity = SEVERITY_NOTE;
    } else if (!blame.mild) {
        cause->finding->severity = SEVERITY_ERROR;
    }
    size_t before = inquiry->step->causes.count;
    add_cause(inquiry->arena, &inquiry->step->causes, cause);
    cause->pods += inquiry->step->causes.count > before && object_is(inquiry->step->object, "Pod");
}

bool inquiry_folds(Inquiry *inquiry, Blame blame) {
    Cause *cause = table_get(&inquiry->causes, key_of(inquiry, blame));
    if (cause) {
        count_under(inquiry, cause, blame);
    }
    return cause != NULL;
}

static void add_chain(Finding *finding, const Link *step) {
    if (step) {
        add_chain(finding, step->parent);
        VECTOR_PUSH(finding->arena, &finding->chain, object_id_copy(finding->arena, step->object->id));
    }
}

// What is quoted from a namespace may hold any of its Secrets, so they must be known.
static void want_secrets(Inquiry *inquiry, const Object *object) {
    ObjectId scope = SCOPE("", "Secret", object->id.namespace);
    if (!scope.namespace.length || inquiry_knows_all(inquiry, scope) ||
        snapshot_presence(inquiry->snapshot, scope) != PRESENCE_FORBIDDEN) {
        return;
    }
    References references = references_of(inquiry->arena, object);
    for (size_t index = 0; index < references.count; index++) {
        if (object_id_is(references.items[index].target, "Secret")) {
            inquiry_get(inquiry, references.items[index].target);
        }
    }
}

Finding *inquiry_blame(Inquiry *inquiry, Blame blame, const char *format, ...) {
    Finding *finding = ARENA_NEW(inquiry->arena, Finding);
    *finding = (Finding){.arena = inquiry->arena, .rule = blame.rule, .severity = SEVERITY_WARNING};
    if (inquiry_folds(inquiry, blame)) {
        return finding;
    }
    va_list arguments;
    va_start(arguments, format);
    finding->message = text_format_list(inquiry->arena, format, arguments);
    va_end(arguments);
    finding_place(finding, inquiry->step->object, NULL);
    finding->location = (Location){0};
    add_chain(finding, inquiry->step);
    want_secrets(inquiry, inquiry->step->object);

    Cause *cause = ARENA_NEW(inquiry->arena, Cause);
    cause->finding = finding;
    table_put(&inquiry->causes, key_of(inquiry, blame), cause);
    VECTOR_PUSH(inquiry->arena, &inquiry->result.causes, cause);
    count_under(inquiry, cause, blame);
    return finding;
}
