#include "explain/board/subject.h"

#include "explain/release.h"

// A workload's status that changed this long after its run ended has changed for another reason.
#define LATEST_SETTLING SECONDS(600)

#define LONGEST_RUN SECONDS(12 * 3600)

bool board_release_of(Text id, Text *name, Text *namespace, ReleaseFormat *format) {
    Text source = {0};
    text_next(&id, '/', &source);
    *format = text_is(source, "chart") ? RELEASE_CHART : RELEASE_MANIFESTS;
    return text_among(source, "chart manifests") && text_cut(id, TEXT("/"), namespace, name);
}

// troubleshoot.sh knows only Helm's releases, and does not say so.
static Text source_of(const Value *summary) {
    return text_or(value_text_at(summary, "source"), TEXT("chart"));
}

Subjects board_members(const Canvas *canvas, const Value *summary) {
    const Value *listed = value_at(summary, "members");
    Subjects members = {0};
    for (size_t index = 0; index < value_length(listed); index++) {
        const Value *member = listed->items[index];
        Text id = subject_id(canvas->arena, source_of(member), value_text_at(member, "namespace"),
                             value_text_at(member, "releaseName"));
        VECTOR_PUSH(canvas->arena, &members, (Subject *)table_get(&canvas->by_id, id));
    }
    return members;
}

const Value *board_last_revision(const Subject *release) {
    const Value *history = value_at(release->summary, "releaseHistory");
    return value_item(history, value_length(history) - 1);
}

// A revision is dated when it is planned, which for a platform's member may be long before its turn. One
// that was stored much later has been restored from a backup.
static Milliseconds start_of(const Value *revision) {
    Milliseconds planned = time_parse(value_text_at(revision, "date"));
    Milliseconds stored = time_parse(value_text_at(revision, "recorded"));
    return stored > 0 && stored - planned < LONGEST_RUN ? stored : planned;
}

// When a deployer last changed the object, or with `of_status` when a controller last reported on it.
static Milliseconds last_write(const Object *object, bool of_status) {
    const Value *writers = value_at(object->value, "metadata.managedFields");
    Milliseconds latest = 0;
    for (size_t index = 0; index < value_length(writers); index++) {
        const Value *writer = writers->items[index];
        Milliseconds time = time_parse(value_text_at(writer, "time"));
        bool counts = of_status ? text_is(value_text_at(writer, "subresource"), "status")
                                : text_among(value_text_at(writer, "manager"), "refit helm");
        latest = counts && time > latest ? time : latest;
    }
    return latest;
}

static void add_object_span(Canvas *canvas, Subject *release, const Object *object, Standing standing) {
    Span span = {object->id, last_write(object, false), 0, standing};
    if (standing < STANDING_ROLLING) {
        Milliseconds rolled =
            time_parse(value_text_at(object_condition(object->value, "Progressing"), "lastUpdateTime"));
        span.end = rolled > 0 ? rolled : last_write(object, true);
        span.end = release->ended && span.end > release->ended + LATEST_SETTLING ? release->ended : span.end;
        span.end = span.end > span.start ? span.end : span.start;
    }
    subject_add_span(canvas, release, span);
}

static Row row_of_absent(Canvas *canvas, const Subject *release, ObjectId id, Presence presence) {
    Text status = value_text_at(board_last_revision(release), "status");
    if (presence == PRESENCE_FORBIDDEN) {
        return (Row){id, STANDING_UNKNOWN, TEXT("no permission to read it")};
    }
    if (presence == PRESENCE_UNREAD) {
        return (Row){id, STANDING_UNKNOWN,
                     text_of(canvas->query->is_saved ? "not in this file" : "not read yet")};
    }
    if (text_is(status, "uninstalling")) {
        return (Row){id, STANDING_DONE, TEXT("deleted")};
    }
    if (!text_is(status, "deployed")) {
        return release->is_upgrading
                   ? (Row){id, STANDING_ROLLING, TEXT("not written yet")}
                   : (Row){id, STANDING_FAILING, TEXT("the run ended before it was written")};
    }
    return object_id_is(id, "Job.batch") ? (Row){id, STANDING_DONE, TEXT("it has run, and is gone")}
                                         : (Row){id, STANDING_FAILING, TEXT("it is missing")};
}

// `listed` is the summary's entry for the object, or NULL.
static void add_object(Canvas *canvas, Subject *release, ObjectId id, const Value *listed) {
    const Value *revision = board_last_revision(release);
    Presence presence = canvas_presence(canvas, id);
    const Object *object = snapshot_get(canvas->snapshot, id);
    Milliseconds written = object ? last_write(object, false) : 0;
    bool is_written = written && written >= release->began;
    bool is_hook = value_true_at(listed, "hook");
    if (is_hook && !is_written) {
        return;
    }
    Row row = object ? row_of(canvas, object) : row_of_absent(canvas, release, id, presence);
    if (object && is_hook) {
        Health health = health_of_hook(canvas->arena, object);
        row = (Row){id, standing_of(health.state), health.detail};
    }
    if (object && text_is(value_text_at(revision, "status"), "uninstalling")) {
        row = (Row){id, STANDING_ROLLING, text_or(row.detail, TEXT("not deleted yet"))};
    }
    // Until the run gets to it, the object's health is that of the version before.
    bool is_due = written && !is_written && value_true_at(listed, "changed");
    if (is_due) {
        row = row_of_absent(canvas, release, id, PRESENCE_ABSENT);
    }
    subject_add_row(canvas, release, row);
    // Half way through a run, a Service may well select nothing.
    if (object && (!release->is_upgrading || (!is_due && health_is_judged(id)))) {
        VECTOR_PUSH(canvas->arena, &release->asked, id);
    }
    // The record has the times of a hook once it has ended.
    bool is_in_record = is_hook && value_find_item(value_at(revision, "hooks"), "name", id.name);
    if (is_written && health_is_judged(id) && !is_in_record) {
        add_object_span(canvas, release, object, row.standing);
    }
}

static void add_objects(Canvas *canvas, Subject *release) {
    ObjectIds ids = summary_objects(canvas->arena, release->summary, canvas->snapshot);
    for (size_t index = 0; index < ids.count; index++) {
        // A saved head lists its members' objects too.
        const Subject *owner = object_table_get(&canvas->claimed, ids.items[index]);
        if (!owner || (owner != release && owner->head != release)) {
            add_object(canvas, release, ids.items[index],
                       value_item(value_at(release->summary, "objects"), index));
        }
    }
    subject_judge_by_rows(canvas, release);
}

static void add_hook_spans(Canvas *canvas, Subject *release) {
    const Value *hooks = value_at(board_last_revision(release), "hooks");
    for (size_t index = 0; index < value_length(hooks); index++) {
        const Value *hook = hooks->items[index];
        Text phase = value_text_at(hook, "phase");
        Span span = {.id = {.kind = TEXT("Hook"), .name = value_text_at(hook, "name")},
                     .start = time_parse(value_text_at(hook, "started_at")),
                     .end = time_parse(value_text_at(hook, "completed_at")),
                     .standing = text_is(phase, "Running") ? STANDING_ROLLING : STANDING_DONE};
        span.standing = text_is(phase, "Failed") ? STANDING_FAILING : span.standing;
        if (text_among(value_text_at(hook, "kind"), "Job Pod")) {
            subject_add_span(canvas, release, span);
        }
    }
}

// The newest first, and without their values. A file's are read as loosely as all else in it.
static Value *revisions_of(const Canvas *canvas, const Value *history) {
    static const char *const texts[] = {"revision", "status", "chart"};
    Arena *arena = canvas->arena;
    Value *revisions = value_new_list(arena);
    for (size_t count = value_length(history); count > 0; count--) {
        const Value *revision = history->items[count - 1];
        Value *entry = value_new_map(arena);
        for (size_t index = 0; index < COUNT_OF(texts); index++) {
            value_set_text(arena, entry, texts[index], value_text_at(revision, texts[index]));
        }
        value_set(arena, entry, "began", value_new_integer(arena, start_of(revision)));
        value_set(arena, entry, "ended",
                  value_new_integer(arena, time_parse(value_text_at(revision, "ended"))));
        value_set_text(arena, entry, "description",
                       redact_text(arena, canvas->query->redactor, value_text_at(revision, "description")));
        Findings findings = {.arena = arena};
        const Value *kept = value_at(revision, "findings");
        for (size_t index = 0; index < value_length(kept); index++) {
            redact_finding(canvas->query->redactor, finding_from_value(&findings, kept->items[index]));
        }
        value_set(arena, entry, "findings", findings_to_value(arena, &findings));
        value_push(arena, revisions, entry);
    }
    return revisions;
}

static Subject *add_release(Canvas *canvas, const Value *summary) {
    Arena *arena = canvas->arena;
    Subject *release = subject_add(
        canvas, value_length(value_at(summary, "members")) ? "platform" : "release", source_of(summary),
        value_text_at(summary, "namespace"), value_text_at(summary, "releaseName"));
    release->summary = summary;
    const Value *revision = board_last_revision(release);
    Text status = value_text_at(revision, "status");
    release->version = text_or(value_text_at(revision, "chart"), value_text_at(summary, "chartVersion"));
    release->began = start_of(revision);
    release->ended = time_parse(value_text_at(revision, "ended"));
    release->is_upgrading = text_starts_with(status, TEXT("pending-")) || text_is(status, "uninstalling");
    value_set_text(arena, release->more, "revision", value_text_at(revision, "revision"));
    value_set(arena, release->detail, "revisions", revisions_of(canvas, value_at(summary, "releaseHistory")));
    add_hook_spans(canvas, release);
    return release;
}

static bool is_in_scope(const Canvas *canvas, const Value *summary) {
    Text namespace = canvas->query->namespace;
    return !canvas->query->is_saved || !namespace.length ||
           text_equal(namespace, value_text_at(summary, "namespace"));
}

void board_add_releases(Canvas *canvas) {
    const Value *summaries = canvas->query->releases;
    Subjects releases = {0};
    for (size_t index = 0; index < value_length(summaries); index++) {
        if (is_in_scope(canvas, summaries->items[index])) {
            Subject *release = add_release(canvas, summaries->items[index]);
            VECTOR_PUSH(canvas->arena, &releases, release);
        }
    }
    for (size_t index = 0; index < releases.count; index++) {
        Subjects members = board_members(canvas, releases.items[index]->summary);
        for (size_t member = 0; member < members.count; member++) {
            if (members.items[member] && !value_length(value_at(members.items[member]->summary, "members"))) {
                members.items[member]->head = releases.items[index];
            }
        }
    }
    for (int are_members = 1; are_members >= 0; are_members--) {
        for (size_t index = 0; index < releases.count; index++) {
            Subject *release = releases.items[index];
            const Value *revision = board_last_revision(release);
            if ((release->head != NULL) == are_members && revision &&
                !text_is(value_text_at(revision, "status"), "uninstalled")) {
                add_objects(canvas, release);
            }
        }
    }
}

// Adds what the record says, but for a kept diagnosis whose cause still holds, and is shown as it is now.
static void add_recorded_findings(Canvas *canvas, Subject *release) {
    Findings *findings = &release->findings;
    size_t present = findings->count;
    summary_explain(release->summary, canvas->snapshot, findings);
    size_t kept = present;
    for (size_t index = present; index < findings->count; index++) {
        const Finding *finding = findings->items[index];
        bool is_shown = false;
        for (size_t other = 0; other < present && finding->chain.count; other++) {
            is_shown |= object_id_equal(findings->items[other]->chain.items[0], finding->chain.items[0]);
        }
        if (!is_shown) {
            findings->items[kept++] = findings->items[index];
        }
    }
    findings->count = kept;
    subject_sort_findings(release);
}

static const Finding *find_rule(const Findings *findings, const char *rule) {
    for (size_t index = 0; index < findings->count; index++) {
        if (strcmp(findings->items[index]->rule, rule) == 0) {
            return findings->items[index];
        }
    }
    return NULL;
}

static void judge_pending(Subject *release, const Value *revision) {
    static const char *const verdicts[][2] = {{"pending-install", "Installing"},
                                              {"pending-rollback", "Rolling back"},
                                              {"uninstalling", "Uninstalling"}};
    const Finding *lock = find_rule(&release->findings, "release-locked");
    if (lock && value_at(revision, "alive")) {
        subject_judge(release, STANDING_FAILING, "Interrupted", lock->message);
    } else if (release->standing == STANDING_FAILING) {
        release->verdict = "Stuck";
    } else {
        Text reason =
            release->standing == STANDING_DONE && !value_length(value_at(release->summary, "members"))
                ? TEXT("its objects are ready, and its run has yet to end")
                : release->reason;
        subject_judge(release, STANDING_ROLLING, "Upgrading", lock ? lock->message : reason);
        for (size_t index = 0; index < COUNT_OF(verdicts); index++) {
            release->verdict = text_is(value_text_at(revision, "status"), verdicts[index][0])
                                   ? verdicts[index][1]
                                   : release->verdict;
        }
    }
}

void board_conclude_release(Canvas *canvas, Subject *release) {
    const Value *revision = board_last_revision(release);
    if (!revision) {
        Text failure = value_text_at(release->summary, "failure");
        if (release->summary) {
            subject_judge(release, STANDING_UNKNOWN, failure.length ? "Unreadable" : "Reading", failure);
        }
        return;
    }
    add_recorded_findings(canvas, release);
    Text status = value_text_at(revision, "status");
    Text cause = release->findings.count ? release->findings.items[0]->message : TEXT("");
    if (release->is_upgrading) {
        judge_pending(release, revision);
    } else if (text_is(status, "failed") || (text_is(status, "uninstalled") && cause.length)) {
        subject_judge(release, STANDING_FAILING, "Failed", cause);
    } else if (text_is(status, "uninstalled")) {
        release->verdict = "Uninstalled";
    } else if (release->standing == STANDING_DONE &&
               text_starts_with(value_text_at(revision, "description"), TEXT("Roll"))) {
        subject_judge(release, STANDING_DONE, "Rolled back", cause);
    }
}
