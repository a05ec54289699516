// The head of several releases stands as the worst of them does.
#include "explain/board/subject.h"

// A head's record names the revision that each member gets, before the run has come to it.
static bool is_behind(const Subject *member, const Value *listed) {
    int64_t revision = 0;
    return !member || (text_to_integer(value_text_at(board_last_revision(member), "revision"), &revision) &&
                       revision < value_integer_at(listed, "revision", 0));
}

// `unfinished` has members by their release_key.
static Text awaited_by(Arena *arena, const Value *listed, const Table *unfinished) {
    Texts needs = value_texts(arena, value_at(listed, "needs"));
    Texts awaited = {0};
    for (size_t index = 0; index < needs.count; index++) {
        const Subject *needed = table_get(unfinished, needs.items[index]);
        if (needed) {
            VECTOR_PUSH(arena, &awaited, needed->name);
        }
    }
    return awaited.count ? text_format(arena, "waits for %s", texts_abridge(arena, &awaited).data) : TEXT("");
}

// Stands in for a member that has no record yet, or whose record cannot be had.
static Subject *add_stand_in(Canvas *canvas, const Subject *head, const Value *listed) {
    Subject *member = subject_add(canvas, "release", value_text_at(listed, "source"),
                                  value_text_at(listed, "namespace"), value_text_at(listed, "releaseName"));
    member->head = head;
    bool is_leaving = text_starts_with(value_text_at(board_last_revision(head), "status"), TEXT("uninstall"));
    if (is_leaving) {
        member->verdict = "Uninstalled";
    } else {
        subject_judge(member, STANDING_UNKNOWN, "Unknown", TEXT("its record is gone, or may not be read"));
    }
    return member;
}

static void take_in(Canvas *canvas, Subject *head, const Subject *member, bool is_touched) {
    head->total++;
    head->done += member->standing == STANDING_DONE;
    if (is_touched) {
        Milliseconds end = member->ended ? member->ended : member->began;
        subject_add_span(canvas, head,
                         (Span){{.kind = TEXT("Release"), .name = member->name},
                                member->began,
                                member->is_upgrading ? 0 : end,
                                member->standing});
    }
}

// The members' findings say how it is now; the head's own record says how it was when the run failed.
static void gather_findings(Subject *head, const Subjects *members) {
    Findings all = {.arena = head->findings.arena};
    for (size_t index = 0; index < members->count; index++) {
        const Findings *findings = &members->items[index]->findings;
        for (size_t item = 0; item < findings->count; item++) {
            if (strcmp(findings->items[item]->rule, "release-locked") != 0) {
                VECTOR_PUSH(all.arena, &all, findings->items[item]);
            }
        }
    }
    bool is_explained = findings_count(&all, SEVERITY_ERROR) > 0;
    for (size_t index = 0; index < head->findings.count; index++) {
        Finding *finding = head->findings.items[index];
        if (!is_explained || !text_starts_with(finding->message, TEXT("revision ")) ||
            strcmp(finding->rule, "release-locked") == 0) {
            VECTOR_PUSH(all.arena, &all, finding);
        }
    }
    head->findings = all;
}

static void judge_by_worst(Canvas *canvas, Subject *head, const Subject *worst) {
    if (worst->standing == STANDING_DONE || strcmp(head->verdict, "Interrupted") == 0) {
        return;
    }
    Text reason =
        text_format(canvas->arena, "%.*s: %.*s", TEXT_ARG(worst->name),
                    TEXT_ARG(text_or(worst->reason, text_lower(canvas->arena, text_of(worst->verdict)))));
    if (worst->standing > head->standing) {
        subject_judge(head, worst->standing, head->is_upgrading ? "Stuck" : worst->verdict, reason);
    } else if (worst->standing == head->standing || !head->reason.length) {
        head->reason = reason;
    }
}

void board_conclude_platform(Canvas *canvas, Subject *head) {
    Arena *arena = canvas->arena;
    Subjects found = board_members(canvas, head->summary);
    bool is_deployed = text_is(value_text_at(board_last_revision(head), "status"), "deployed");
    Subjects members = {0};
    Table unfinished = {.arena = arena};
    Value *ids = value_new_list(arena);
    for (size_t index = 0; index < found.count; index++) {
        const Value *listed = value_item(value_at(head->summary, "members"), index);
        // A file may hold the head alone, with its members' objects as its own.
        if (found.items[index] ? !found.items[index]->head : canvas->query->is_saved) {
            continue;
        }
        bool is_due = !is_deployed && is_behind(found.items[index], listed);
        Subject *member = found.items[index] ? found.items[index] : add_stand_in(canvas, head, listed);
        if (is_due && strcmp(member->verdict, "Uninstalled") != 0) {
            subject_judge(member, STANDING_HELD, head->is_upgrading ? "Queued" : "Not reached",
                          awaited_by(arena, listed, &unfinished));
        }
        if (member->standing != STANDING_DONE) {
            table_put(&unfinished, release_key(arena, member->namespace, member->name), member);
            table_put(&unfinished, member->name, member);
        }
        if (!members.count) {
            head->done = head->total = 0;
            head->unit = "release";
        }
        take_in(canvas, head, member, !is_due && member->began >= head->began);
        VECTOR_PUSH(arena, &members, member);
        value_push(arena, ids, value_new_string(arena, member->id));
    }
    const Subject *worst = NULL;
    for (size_t index = 0; index < members.count; index++) {
        worst = !worst || members.items[index]->standing > worst->standing ? members.items[index] : worst;
    }
    if (worst) {
        value_set(arena, head->more, "members", ids);
        gather_findings(head, &members);
        judge_by_worst(canvas, head, worst);
    }
}
