// What the files of the board share. A subject is one thing that is upgraded.
#pragma once

#include "explain/board/board.h"
#include "kube/health.h"

// From the best.
typedef enum Standing {
    STANDING_DONE,
    STANDING_UNKNOWN,
    STANDING_HELD,
    STANDING_ROLLING,
    STANDING_FAILING,
} Standing;

// One of a subject's objects.
typedef struct Row {
    ObjectId id;
    Standing standing;
    Text detail;
    bool is_judged; // has anything to wait for; subject_add_row fills it in
} Row;

// A bar of the timeline.
typedef struct Span {
    ObjectId id; // of an object, or else only words for the label
    Milliseconds start;
    Milliseconds end; // 0 while it lasts
    Standing standing;
} Span;

typedef struct Subject Subject;
typedef VECTOR(Subject *) Subjects;

struct Subject {
    Text id;
    const char *kind;
    Text name;
    Text namespace;
    Text version;

    Standing standing;
    const char *verdict; // a word or two
    Text reason;
    bool is_upgrading; // a change is known to be under way, so a fault means that it is stuck
    Milliseconds began;
    Milliseconds ended;
    size_t done; // of `total` units
    size_t total;
    const char *unit;

    ObjectIds asked; // what is explained
    Findings findings;
    VECTOR(Row) rows;
    VECTOR(Span) spans;
    Value *more;   // further fields for the overview
    Value *detail; // and for its own page

    const Value *summary; // of a release
    const Subject *head;  // the platform that it is a member of
};

typedef struct Canvas {
    Arena *arena;
    const BoardQuery *query;
    const Snapshot *snapshot;
    Subjects subjects;
    Table by_id;
    Table claimed; // the objects that have a row, each to its subject
    Wants wants;
    bool lacks_kinds;
} Canvas;

Text subject_id(Arena *arena, Text kind, Text namespace, Text name);

// `id_kind` tells it from others of its name.
Subject *subject_add(Canvas *canvas, const char *kind, Text id_kind, Text namespace, Text name);
void subject_judge(Subject *subject, Standing standing, const char *verdict, Text reason);

// Counts its rows that are settled, and judges it by the worst of the others.
void subject_judge_by_rows(Canvas *canvas, Subject *subject);

// The most severe first, and otherwise as they were.
void subject_sort_findings(Subject *subject);

void subject_add_row(Canvas *canvas, Subject *subject, Row row);
void subject_add_span(Canvas *canvas, Subject *subject, Span span);
Value *subject_to_value(const Canvas *canvas, Subject *subject);

Standing standing_of(HealthState state);
Row row_of(Canvas *canvas, const Object *object);

// These read the snapshot, and want what it lacks.
Presence canvas_presence(Canvas *canvas, ObjectId id);
Objects canvas_list(Canvas *canvas, ObjectId scope);

// Each kind of subject is added before the causes are known. A release's verdict needs them.
void board_add_releases(Canvas *canvas);
void board_conclude_release(Canvas *canvas, Subject *release);
void board_conclude_platform(Canvas *canvas, Subject *head);
void board_add_operators(Canvas *canvas);
void board_add_clusters(Canvas *canvas);

// The releases that a summary lists as its members, in its order; NULL for one that is not on the board.
Subjects board_members(const Canvas *canvas, const Value *summary);

// The newest entry of a release's history; NULL for any other subject, and where it is not read.
const Value *board_last_revision(const Subject *release);
