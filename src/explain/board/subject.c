#include "explain/board/subject.h"

// What began this long before the next thing belongs to an earlier upgrade.
#define LONGEST_LULL SECONDS(3600)

enum {
    MOST_SPANS = 200
};

static const char *const standing_names[] = {"done", "unknown", "held", "rolling", "failing"};

Text subject_id(Arena *arena, Text kind, Text namespace, Text name) {
    return text_format(arena, "%.*s/%.*s/%.*s", TEXT_ARG(kind), TEXT_ARG(namespace), TEXT_ARG(name));
}

Subject *subject_add(Canvas *canvas, const char *kind, Text id_kind, Text namespace, Text name) {
    Arena *arena = canvas->arena;
    Subject *subject = ARENA_NEW(arena, Subject);
    *subject = (Subject){.id = subject_id(arena, id_kind, namespace, name),
                         .kind = kind,
                         .name = name,
                         .namespace = namespace,
                         .verdict = "Finished",
                         .unit = "object",
                         .findings = {.arena = arena},
                         .more = value_new_map(arena),
                         .detail = value_new_map(arena)};
    VECTOR_PUSH(arena, &canvas->subjects, subject);
    table_put(&canvas->by_id, subject->id, subject);
    return subject;
}

void subject_judge(Subject *subject, Standing standing, const char *verdict, Text reason) {
    subject->standing = standing;
    subject->verdict = verdict;
    subject->reason = reason;
}

// What is held stays so by design. Plain data that cannot be had says nothing of a rollout.
static bool is_settled(const Canvas *canvas, const Row *row) {
    if (row->standing == STANDING_UNKNOWN) {
        return !row->is_judged && (canvas->query->is_saved ||
                                   snapshot_presence(canvas->snapshot, row->id) == PRESENCE_FORBIDDEN);
    }
    return row->standing == STANDING_DONE || row->standing == STANDING_HELD;
}

void subject_judge_by_rows(Canvas *canvas, Subject *subject) {
    static const char *const verdicts[] = {
        [STANDING_UNKNOWN] = "Unknown", [STANDING_ROLLING] = "In progress", [STANDING_FAILING] = "Unhealthy"};
    const Row *worst = NULL;
    size_t unsettled = 0;
    for (size_t index = 0; index < subject->rows.count; index++) {
        const Row *row = &subject->rows.items[index];
        subject->total += row->standing != STANDING_UNKNOWN || !is_settled(canvas, row);
        if (!is_settled(canvas, row)) {
            unsettled++;
            worst = !worst || row->standing > worst->standing ? row : worst;
        }
    }
    subject->done = subject->total - unsettled;
    if (worst) {
        const char *others =
            unsettled > 1 ? text_format(canvas->arena, " (and %zu more)", unsettled - 1).data : "";
        subject_judge(subject, worst->standing, verdicts[worst->standing],
                      text_format(canvas->arena, "%.*s %.*s: %.*s%s", TEXT_ARG(worst->id.kind),
                                  TEXT_ARG(worst->id.name), TEXT_ARG(worst->detail), others));
    }
}

void subject_sort_findings(Subject *subject) {
    VECTOR_SORT(&subject->findings, finding_compare_severity);
}

void subject_add_row(Canvas *canvas, Subject *subject, Row row) {
    row.is_judged = health_is_judged(row.id);
    VECTOR_PUSH(canvas->arena, &subject->rows, row);
    object_table_put(&canvas->claimed, row.id, subject);
}

void subject_add_span(Canvas *canvas, Subject *subject, Span span) {
    if (span.start > 0) {
        span.end = span.end > 0 && span.end < span.start ? span.start : span.end;
        VECTOR_PUSH(canvas->arena, &subject->spans, span);
    }
}

Standing standing_of(HealthState state) {
    static const Standing standings[] = {[HEALTH_READY] = STANDING_DONE,
                                         [HEALTH_HELD] = STANDING_HELD,
                                         [HEALTH_PROGRESSING] = STANDING_ROLLING,
                                         [HEALTH_FAILED] = STANDING_FAILING};
    return standings[state];
}

Row row_of(Canvas *canvas, const Object *object) {
    Health health = health_of(canvas->arena, object, canvas->snapshot);
    return (Row){object->id, standing_of(health.state), health.detail};
}

Presence canvas_presence(Canvas *canvas, ObjectId id) {
    const Discovery *discovery = canvas->snapshot->discovery;
    Presence presence = snapshot_presence(canvas->snapshot, id);
    if (presence != PRESENCE_UNREAD) {
        return presence;
    }
    if (discovery && !discovery_find(discovery, id.group, TEXT(""), id.kind) &&
        !discovery_group_failed(discovery, id.group)) {
        canvas->lacks_kinds |= id.name.length > 0;
        return PRESENCE_ABSENT;
    }
    VECTOR_PUSH(canvas->arena, &canvas->wants, (Want){.kind = WANT_OBJECTS, .scope = id});
    return presence;
}

static int compare_objects(const void *left, const void *right) {
    return text_compare((*(Object *const *)left)->id.name, (*(Object *const *)right)->id.name);
}

Objects canvas_list(Canvas *canvas, ObjectId scope) {
    canvas_presence(canvas, scope);
    Objects objects = snapshot_list(canvas->arena, canvas->snapshot, scope);
    VECTOR_SORT(&objects, compare_objects);
    return objects;
}

static void set_integer(Arena *arena, Value *map, const char *key, int64_t number) {
    value_set(arena, map, key, value_new_integer(arena, number));
}

static int compare_rows(const void *left, const void *right) {
    const Row *first = left;
    const Row *second = right;
    int order = (int)second->standing - (int)first->standing;
    return order ? order : (int)second->is_judged - (int)first->is_judged;
}

static Value *rows_to_value(const Canvas *canvas, Subject *subject) {
    Arena *arena = canvas->arena;
    VECTOR_SORT(&subject->rows, compare_rows);
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < subject->rows.count; index++) {
        const Row *row = &subject->rows.items[index];
        Value *entry = object_id_to_value(arena, row->id, TEXT(""));
        value_set_text(arena, entry, "state", text_of(standing_names[row->standing]));
        value_set_text(arena, entry, "detail", redact_text(arena, canvas->query->redactor, row->detail));
        value_push(arena, list, entry);
    }
    return list;
}

static int compare_spans(const void *left, const void *right) {
    Milliseconds first = ((const Span *)left)->start;
    Milliseconds second = ((const Span *)right)->start;
    return (first > second) - (first < second);
}

// Those of the latest upgrade, in the order of starting.
static Value *spans_to_value(Arena *arena, Subject *subject) {
    VECTOR_SORT(&subject->spans, compare_spans);
    const Span *spans = subject->spans.items;
    size_t first = 0;
    Milliseconds reach = 0;
    for (size_t index = 0; index < subject->spans.count; index++) {
        first = spans[index].start - LONGEST_LULL > reach ? index : first;
        Milliseconds end = spans[index].end > 0 ? spans[index].end : INT64_MAX;
        reach = end > reach ? end : reach;
    }
    Value *list = value_new_list(arena);
    for (size_t index = first; index < subject->spans.count; index++) {
        bool is_recent = subject->spans.count - index <= MOST_SPANS;
        if (is_recent || (spans[index].standing == STANDING_FAILING && list->count < MOST_SPANS)) {
            Value *entry = object_id_to_value(arena, spans[index].id, TEXT(""));
            set_integer(arena, entry, "start", spans[index].start);
            set_integer(arena, entry, "end", spans[index].end > 0 ? spans[index].end : 0);
            value_set_text(arena, entry, "state", text_of(standing_names[spans[index].standing]));
            value_push(arena, list, entry);
        }
    }
    return list;
}

Value *subject_to_value(const Canvas *canvas, Subject *subject) {
    Arena *arena = canvas->arena;
    const Redactor *redactor = canvas->query->redactor;
    Value *value = subject->more;
    value_set_text(arena, value, "id", subject->id);
    value_set_text(arena, value, "kind", text_of(subject->kind));
    value_set_text(arena, value, "name", subject->name);
    value_set_text(arena, value, "namespace", subject->namespace);
    value_set_text(arena, value, "version", subject->version);
    value_set_text(arena, value, "state", text_of(standing_names[subject->standing]));
    value_set_text(arena, value, "verdict", text_of(subject->verdict));
    value_set_text(arena, value, "reason", redact_text(arena, redactor, subject->reason));
    value_set_text(arena, value, "head", subject->head ? subject->head->id : TEXT(""));
    set_integer(arena, value, "began", subject->began);
    set_integer(arena, value, "ended", subject->ended);
    set_integer(arena, value, "done", (int64_t)subject->done);
    set_integer(arena, value, "total", (int64_t)subject->total);
    value_set_text(arena, value, "unit", text_of(subject->unit));
    subject_sort_findings(subject);
    for (size_t index = 0; index < subject->findings.count; index++) {
        redact_finding(redactor, subject->findings.items[index]);
    }
    Value *findings = findings_to_value(arena, &subject->findings);
    value_set(arena, value, "cause", findings->count ? findings->items[0] : value_new_null(arena));
    set_integer(arena, value, "errors", (int64_t)findings_count(&subject->findings, SEVERITY_ERROR));
    set_integer(arena, value, "warnings", (int64_t)findings_count(&subject->findings, SEVERITY_WARNING));
    value_set(arena, subject->detail, "findings", findings);
    value_set(arena, subject->detail, "objects", rows_to_value(canvas, subject));
    value_set(arena, subject->detail, "timeline", spans_to_value(arena, subject));
    value_set(arena, value, "detail", subject->detail);
    return value;
}
