// What an apply, a rollback or an uninstall would do, and every finding about it. Making one writes nothing.
#pragma once

#include "check/rule.h"
#include "check/verdict.h"
#include "kube/redact.h"
#include "kube/schema.h"
#include "rollout/image_lookup.h"
#include "rollout/reader.h"
#include "rollout/steps.h"
#include "store/lock.h"

typedef struct RolloutOptions {
    Verdict verdict;
    Texts recreate; // KIND/NAME
    bool force_conflicts;
    bool take_ownership;
    bool keep_data;
    bool create_namespace;
    bool lenient; // unknown fields are dropped and repeated list keys merged, as under Helm 3
    bool no_server_check;
    bool no_hooks;
    bool no_wait;
    bool no_fail_fast;
    bool cleanup_on_fail;
    bool keep_history;
    bool timeout_given; // else a release may ask for a longer one
    ImageOptions images;
    Milliseconds timeout;

    int64_t history_max;
    Text description;
    const Value *labels; // for the record
    Text command;        // the command line, for fixes
} RolloutOptions;

typedef struct Plan Plan;
typedef struct Part Part;
typedef VECTOR(Part *) Parts;

// One release of a plan.
struct Part {
    Plan *plan;
    Operation operation;
    Release *release; // has no objects for an uninstall
    History *history;
    Release
        *old_release; // all that earlier revisions may have left in the cluster; NULL where that is nothing
    Table uncertain;  // those of its objects that differ between these revisions
    int64_t restores; // the revision that a rollback returns to
    bool is_let_go;   // it returns to what it was before it became a member, and is none afterwards
    Parts after;      // those that have to be done first

    Tasks tasks;
    Table index;   // the tasks by object; of several, the one that writes it for good
    bool lenient;  // see RolloutOptions
    bool softened; // lenience has changed one of its objects
    Facts facts;

    Record *record; // the revision that it makes; NULL where nothing changes
    Lock *lock;     // while that is pending
    Step *start;    // of its work
    Step *written;  // all of its objects, ready or not
    Step *end;
};

struct Plan {
    Arena *arena;
    Api *api;
    Discovery *discovery;
    Histories *histories;
    const RolloutOptions *options;

    Parts parts; // the one that the user named is last
    Releases graph;
    Releases deployed; // what runs now of those
    Snapshot *cluster;
    Reader *reader;
    Schemas *schemas;
    Redactor *redactor;
    Findings findings;
    bool hopeless; // it cannot be carried out, whatever is allowed
    bool raced;    // another run came between planning and locking, and nothing was written
    Steps steps;
    Changes changes; // of every part, in the order of writing
};

// The arena has to be freed before the Api's.
Plan *plan_new(Arena *arena, Api *api, Discovery *discovery, const RolloutOptions *options);

// Each of these completes a new plan. False means that none could be made; a fault is a finding.
// `graph` is what source_load gave, with its findings already in the plan's.
bool plan_apply(Plan *plan, const Releases *graph, Error *error);

// A revision of 0 is the last good one.
bool plan_rollback(Plan *plan, History *history, int64_t revision, Error *error);
bool plan_uninstall(Plan *plan, History *history, Error *error);

// Compares the last revision with the cluster. Its steps only wait.
bool plan_status(Plan *plan, History *history, Error *error);

// Marks what is allowed, and says whether the plan may be carried out.
bool plan_passes(Plan *plan);

// Whether it would write anything.
bool plan_writes(const Plan *plan);

Part *plan_head(const Plan *plan);

// The task for an object, in any part, or NULL. One that writes it comes before one that deletes it.
Task *plan_find(const Plan *plan, ObjectId id);

// A part whose records are in this Namespace, or NULL. One that stays comes before one that is uninstalled.
const Part *plan_part_in(const Plan *plan, ObjectId namespace);
