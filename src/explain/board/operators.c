#include "explain/board/subject.h"

#include "kube/operator.h"

static Milliseconds time_at(const Value *value, const char *path) {
    return time_parse(value_text_at(value, path));
}

// Gives the object where it exists and is new to the subject.
static const Object *add_present(Canvas *canvas, Subject *subject, ObjectId id) {
    const Object *object = id.name.length && canvas_presence(canvas, id) == PRESENCE_PRESENT
                               ? snapshot_get(canvas->snapshot, id)
                               : NULL;
    if (!object || object_table_get(&canvas->claimed, id) == subject) {
        return NULL;
    }
    subject_add_row(canvas, subject, row_of(canvas, object));
    return object;
}

// For the object of the last row. `rested` is when it took its present state.
static void add_step(Canvas *canvas, Subject *subject, const Object *object, Milliseconds rested) {
    Standing standing = subject->rows.items[subject->rows.count - 1].standing;
    Milliseconds start = time_at(object->value, "metadata.creationTimestamp");
    Milliseconds end = rested > start ? rested : start;
    subject_add_span(canvas, subject,
                     (Span){object->id, start, standing == STANDING_DONE ? end : 0, standing});
    subject->began = subject->began ? subject->began : start;
    subject->ended = end > subject->ended ? end : subject->ended;
}

static const Object *add_version(Canvas *canvas, Subject *subject, Text name, bool is_step) {
    const Object *csv =
        add_present(canvas, subject, OLM_ID("ClusterServiceVersion", subject->namespace, name));
    if (!csv) {
        return NULL;
    }
    if (is_step) {
        add_step(canvas, subject, csv, time_at(csv->value, "status.lastTransitionTime"));
    }
    const Value *deployments = value_at(csv->value, "spec.install.spec.deployments");
    for (size_t index = 0; index < value_length(deployments); index++) {
        add_present(canvas, subject,
                    OBJECT_ID("apps", "Deployment", subject->namespace,
                              value_text_at(deployments->items[index], "name")));
    }
    return csv;
}

static Subject *add_operator(Canvas *canvas, const Object *object) {
    Subject *subject = subject_add(canvas, "operator", text_lower(canvas->arena, object->id.kind),
                                   object->id.namespace, object->id.name);
    subject_add_row(canvas, subject, row_of(canvas, object));
    VECTOR_PUSH(canvas->arena, &subject->asked, object->id);
    return subject;
}

// The first row is what the user made, and speaks for the rest where it is not done.
static void judge(Canvas *canvas, Subject *subject) {
    subject_judge_by_rows(canvas, subject);
    Row own = subject->rows.items[0];
    subject->is_upgrading = own.standing != STANDING_DONE;
    subject->ended = subject->is_upgrading ? 0 : subject->ended;
    if (own.standing == STANDING_HELD) {
        subject_judge(subject, STANDING_HELD, "Waiting", own.detail);
    } else if (own.standing != STANDING_DONE) {
        subject_judge(subject, own.standing, own.standing == STANDING_FAILING ? "Stuck" : "Upgrading",
                      own.detail);
    }
}

static void add_subscription(Canvas *canvas, const Object *subscription) {
    Subject *subject = add_operator(canvas, subscription);
    Text installed = value_text_at(subscription->value, "status.installedCSV");
    Text wanted = text_or(value_text_at(subscription->value, "status.currentCSV"), installed);
    const Object *plan = add_present(canvas, subject, subscription_plan(subscription));
    if (plan) {
        add_step(canvas, subject, plan,
                 time_at(object_condition(plan->value, "Installed"), "lastTransitionTime"));
    }
    const Object *newest = add_version(canvas, subject, wanted, true);
    add_version(canvas, subject, installed, false);
    // The Subscription calls a version installed while the one before it still runs.
    Text replaced = newest ? value_text_at(newest->value, "spec.replaces") : TEXT("");
    Text running = add_version(canvas, subject, replaced, false) ? replaced : text_or(installed, wanted);
    subject->version = text_equal(running, wanted) ? running
                                                   : text_format(canvas->arena, "%.*s \u2192 %.*s",
                                                                 TEXT_ARG(running), TEXT_ARG(wanted));
    value_set_text(canvas->arena, subject->more, "channel",
                   value_text_at(subscription->value, "spec.channel"));
    judge(canvas, subject);
}

void board_add_operators(Canvas *canvas) {
    Text namespace = canvas->query->namespace;
    Objects subscriptions = canvas_list(canvas, OLM_ID("Subscription", namespace, TEXT("")));
    for (size_t index = 0; index < subscriptions.count; index++) {
        add_subscription(canvas, subscriptions.items[index]);
    }
    Objects extensions =
        canvas_list(canvas, OBJECT_ID("olm.operatorframework.io", "ClusterExtension", TEXT(""), TEXT("")));
    for (size_t index = 0; index < extensions.count; index++) {
        const Object *extension = extensions.items[index];
        if (!namespace.length || text_equal(namespace, value_text_at(extension->value, "spec.namespace"))) {
            Subject *subject = add_operator(canvas, extension);
            subject->version = value_text_at(extension->value, "status.install.bundle.name");
            judge(canvas, subject);
        }
    }
}
