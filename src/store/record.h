// One revision of a release, as Helm lays it out in a Secret. Pure functions: store/history.h does the
// reading. docs/upgrades.md describes the format.
#pragma once

#include "base/clock.h"
#include "kube/release.h"

#define RECORD_OWN_LABELS "name owner status version createdAt modifiedAt"

typedef struct Record {
    Text name;
    Text namespace;
    ReleaseFormat format;
    int64_t revision;
    Text status;         // Helm's: deployed, superseded, failed, pending-upgrade and so on
    const Value *secret; // as last seen, perhaps its metadata alone; NULL before it is stored
    Value *payload;      // NULL until it is loaded
    Value *notes;        // what Helm has no field for: `remembered` and `findings`; NULL where there is none
} Record;

typedef VECTOR(Record *) Records;

// From a Secret or its metadata, which it borrows. NULL where that is no release record.
Record *record_from_secret(Arena *arena, const Value *secret);

// For the next revision. The payload shares the release's text and values.
Record *record_new(Arena *arena, const Release *release, int64_t revision, Milliseconds now);

// For a record that is not stored yet: the user's labels from the one before (may be NULL), and `given` (may
// be NULL) over them, where the value "null" removes one.
void record_set_labels(Arena *arena, Record *record, const Record *before, const Value *given);

Text record_secret_name(Arena *arena, const Record *record);

// Whether a run has begun this revision and not ended it.
bool record_is_pending(const Record *record);

// As every JSON output has it: name, namespace, revision, status, updated and source, and once it is loaded,
// chart and description.
Value *record_summary(Arena *arena, const Record *record);

// These need the payload.
void record_set_status(Arena *arena, Record *record, const char *status, Text description);
Text record_description(const Record *record);

// "redis-19.0.1"; empty for plain manifests.
Text record_chart(Arena *arena, const Record *record);

// When its run began.
Milliseconds record_time(const Record *record);

// Its objects and hooks, resolved. They have no location, since the user cannot open a record.
Release *record_release(Arena *arena, const Record *record, const Discovery *discovery, Error *error);

// Whether the two would install the same thing from the same settings.
bool record_same_content(const Record *left, const Record *right);

// Notes how a hook ran, in Helm's words: Succeeded or Failed.
void record_note_hook(Arena *arena, Record *record, const Object *hook, const char *phase,
                      Milliseconds started, Milliseconds ended);

// Adds the findings that were allowed, and the diagnosis of a failure.
void record_findings(const Record *record, Findings *findings);

// One of the releases that a head stands for.
typedef struct RecordMember {
    Text name;
    Text namespace;
    ReleaseFormat format;
    int64_t revision;
    Texts needs;
    int64_t adopted; // the revision that it had before it became a member; 0 where it had none
} RecordMember;

typedef VECTOR(RecordMember) RecordMembers;

RecordMembers record_members(Arena *arena, const Record *record);
bool record_member_is(const RecordMember *member, const Release *release);
void record_add_member(Arena *arena, Record *record, RecordMember member);
