#include "explain/board/subject.h"

// The subject for what belongs to no other in a namespace.
static Subject *others_in(Canvas *canvas, Text namespace) {
    Text kind = TEXT("others");
    Subject *subject = table_get(&canvas->by_id, subject_id(canvas->arena, kind, namespace, kind));
    if (!subject) {
        subject = subject_add(canvas, "others", kind, namespace, kind);
        subject->name = namespace.length ? TEXT("other workloads") : TEXT("the cluster");
        subject->verdict = "Healthy";
    }
    return subject;
}

static void add_other_workloads(Canvas *canvas) {
    static const char *const kinds[] = {"Deployment", "StatefulSet", "DaemonSet"};
    size_t first = canvas->subjects.count;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        ObjectId scope = {
            .group = TEXT("apps"), .kind = text_of(kinds[kind]), .namespace = canvas->query->namespace};
        Objects workloads = canvas_list(canvas, scope);
        for (size_t index = 0; !canvas->query->lacks_releases && index < workloads.count; index++) {
            const Object *workload = workloads.items[index];
            if (!object_table_get(&canvas->claimed, workload->id)) {
                Subject *subject = others_in(canvas, workload->id.namespace);
                subject_add_row(canvas, subject, row_of(canvas, workload));
                VECTOR_PUSH(canvas->arena, &subject->asked, workload->id);
            }
        }
    }
    for (size_t index = first; index < canvas->subjects.count; index++) {
        subject_judge_by_rows(canvas, canvas->subjects.items[index]);
    }
}

static Causes ask(Canvas *canvas, Question question) {
    question.stuck_after = canvas->query->stuck_after;
    Explanation explanation = explain(canvas->arena, canvas->snapshot, canvas->query->redactor, &question);
    for (size_t index = 0; index < explanation.wants.count; index++) {
        VECTOR_PUSH(canvas->arena, &canvas->wants, explanation.wants.items[index]);
    }
    return explanation.causes;
}

// What may only be slow is no fault, and during an upgrade it is no news either.
static void add_cause(Subject *subject, const Cause *cause) {
    Finding *finding = cause->finding;
    Findings *findings = &subject->findings;
    if (cause->outlook == OUTLOOK_UNKNOWN) {
        if (subject->is_upgrading || finding->severity == SEVERITY_NOTE) {
            return;
        }
        finding->severity = SEVERITY_WARNING;
    }
    if (!findings->count || findings->items[findings->count - 1] != finding) {
        VECTOR_PUSH(findings->arena, findings, finding);
    }
}

// One explanation serves many subjects, since each builds its own indexes of the snapshot.
static void explain_subjects(Canvas *canvas, bool are_upgrading, Table *faults) {
    Arena *arena = canvas->arena;
    Table askers = {.arena = arena};
    ObjectIds asked = {0};
    ObjectIds plain = {0};
    for (size_t index = 0; index < canvas->subjects.count; index++) {
        Subject *subject = canvas->subjects.items[index];
        for (size_t item = 0; subject->is_upgrading == are_upgrading && item < subject->asked.count; item++) {
            ObjectId id = subject->asked.items[item];
            Subjects *subjects = object_table_get(&askers, id);
            if (!subjects) {
                subjects = ARENA_NEW(arena, Subjects);
                object_table_put(&askers, id, subjects);
                ObjectIds *ids = health_is_judged(id) ? &asked : &plain;
                VECTOR_PUSH(arena, ids, id);
            }
            VECTOR_PUSH(arena, subjects, subject);
        }
    }
    // These come last, so that a chain starts at a workload and not at its Service.
    for (size_t index = 0; index < plain.count; index++) {
        VECTOR_PUSH(arena, &asked, plain.items[index]);
    }
    Causes causes = ask(
        canvas, (Question){.objects = asked.items, .count = asked.count, .during_rollout = are_upgrading});
    for (size_t index = 0; index < causes.count; index++) {
        const Cause *cause = causes.items[index];
        bool is_fault = cause->outlook != OUTLOOK_UNKNOWN && cause->finding->severity == SEVERITY_ERROR;
        for (size_t root = 0; root < cause->roots.count; root++) {
            const Subjects *subjects = object_table_get(&askers, cause->roots.items[root]->id);
            for (size_t item = 0; subjects && item < subjects->count; item++) {
                add_cause(subjects->items[item], cause);
            }
            if (is_fault) {
                object_table_put(faults, cause->roots.items[root]->id, canvas);
            }
        }
        for (size_t link = 0; is_fault && link < cause->finding->chain.count; link++) {
            object_table_put(faults, cause->finding->chain.items[link], canvas);
        }
    }
}

// A file is surveyed as a whole, which would take a live cluster a watch of every kind.
static void add_other_faults(Canvas *canvas) {
    Table shown = {.arena = canvas->arena};
    for (size_t index = 0; index < canvas->subjects.count; index++) {
        const Findings *findings = &canvas->subjects.items[index]->findings;
        for (size_t item = 0; item < findings->count; item++) {
            object_table_put(&shown, findings->items[item]->object, canvas);
        }
    }
    Causes causes = ask(canvas, (Question){.survey = true, .namespace = canvas->query->namespace});
    for (size_t index = 0; index < causes.count; index++) {
        const Cause *cause = causes.items[index];
        const Finding *finding = cause->finding;
        if (cause->outlook != OUTLOOK_UNKNOWN && !object_table_get(&shown, finding->object) &&
            !object_table_get(&canvas->claimed, finding->chain.items[0])) {
            add_cause(others_in(canvas, finding->object.namespace), cause);
        }
    }
}

// Whatever an error's chain passes through is shown as failing.
static void mark_faults(Subject *subject, const Table *faults) {
    for (size_t index = 0; index < subject->rows.count; index++) {
        Row *row = &subject->rows.items[index];
        if (object_table_get(faults, row->id)) {
            subject->done -= row->standing == STANDING_DONE || row->standing == STANDING_HELD;
            row->standing = STANDING_FAILING;
            row->detail = text_or(row->detail, TEXT("see the finding"));
        }
    }
    for (size_t index = 0; index < subject->spans.count; index++) {
        Span *span = &subject->spans.items[index];
        if (!span->end && object_table_get(faults, span->id)) {
            span->standing = STANDING_FAILING;
        }
    }
}

static void judge_by_findings(Subject *subject) {
    subject_sort_findings(subject);
    const Finding *first = subject->findings.count ? subject->findings.items[0] : NULL;
    if (first && first->severity == SEVERITY_ERROR && subject->standing != STANDING_HELD) {
        subject_judge(subject, STANDING_FAILING, subject->is_upgrading ? "Stuck" : "Unhealthy",
                      first->message);
    }
}

static int compare_subjects(const void *left, const void *right) {
    const Subject *first = *(Subject *const *)left;
    const Subject *second = *(Subject *const *)right;
    int order = text_compare(first->namespace, second->namespace);
    order = order ? order : text_compare(first->name, second->name);
    return order ? order : text_compare(first->id, second->id);
}

Board board_of(Arena *arena, const BoardQuery *query) {
    Table empty = {.arena = arena};
    Canvas canvas = {
        .arena = arena, .query = query, .snapshot = query->snapshot, .by_id = empty, .claimed = empty};
    board_add_releases(&canvas);
    board_add_operators(&canvas);
    board_add_clusters(&canvas);
    add_other_workloads(&canvas);
    Table faults = empty;
    explain_subjects(&canvas, true, &faults);
    explain_subjects(&canvas, false, &faults);
    if (query->is_saved) {
        add_other_faults(&canvas);
    }
    VECTOR_SORT(&canvas.subjects, compare_subjects);
    for (size_t index = 0; index < canvas.subjects.count; index++) {
        Subject *subject = canvas.subjects.items[index];
        // Whatever is shown of a namespace may hold one of its Secrets, so they must be known.
        if (subject->namespace.length) {
            canvas_presence(&canvas, OBJECT_ID("", "Secret", subject->namespace, TEXT("")));
        }
        mark_faults(subject, &faults);
        judge_by_findings(subject);
        board_conclude_release(&canvas, subject);
    }
    for (size_t index = 0; index < canvas.subjects.count; index++) {
        board_conclude_platform(&canvas, canvas.subjects.items[index]);
    }
    Value *subjects = value_new_list(arena);
    for (size_t index = 0; index < canvas.subjects.count; index++) {
        value_push(arena, subjects, subject_to_value(&canvas, canvas.subjects.items[index]));
    }
    return (Board){subjects, canvas.wants, canvas.lacks_kinds};
}
