// The stages by which rollout/plan.c completes a plan, in their order.
#pragma once

#include "rollout/plan.h"

// parts.c: chooses the releases, and then calls plan_complete.
bool plan_complete(Plan *plan, Error *error);

// gather.c: gives each part its tasks, and reads their live objects and what it takes to judge them.
bool gather_objects(Plan *plan, Error *error);

// body.c: the object as it is sent, before the marks. Sets `softened` if lenience changed it. The top, the
// metadata with its maps, and the spec may be changed; the rest is shared with the object.
Value *body_of(Arena *arena, const Object *object, Schema schema, bool lenient, bool *softened);

// decide.c: chooses each task's action, from a prediction of its result.
void decide_actions(Plan *plan);

// decide.c: takes a result that the server or a prediction has given, and sees whether anything changes.
void decide_by_result(Task *task, const Value *result);

// holders.c: finds objects that have to give something up before another can have it.
void find_holders(Plan *plan);

// dry_run.c: asks the server about every write.
bool dry_run_writes(Plan *plan, Error *error);

// deferral.c: defers the check of a task whose refusal an earlier step would lift. Says whether it did.
bool defer_refusal(Plan *plan, Part *part, Task *task);

// deferral.c: the same where no dry run is needed to tell.
bool defer_beforehand(Plan *plan, Part *part, Task *task);

// revision.c: gives a record to each part that changes something. If `final`, the others lose their dormant
// tasks; before that, those are planned like any other wherever they may be needed.
void revisions_plan(Plan *plan, bool final);

// revision.c: what stands in the way of the part's next revision.
LockFacts revision_lock_facts(const Part *part);

// revision.c: steps that take the lock, and that record the outcome.
StepCall revision_begin;
StepCall revision_finish;

// revision.c: records a failure, with the plan's findings from `first_cause` on, or else the reason.
bool revision_fail(Part *part, size_t first_cause, Text reason, Error *error);

// order.c: makes the steps and the list of changes.
void order_plan(Plan *plan);

// order_annotations.c: whether an annotation puts the task's object after others.
bool order_is_late(const Task *task);

// backends.c: the tasks behind a Service: its own, and those of the workloads that it selects.
Tasks backend_tasks(Arena *arena, const Plan *plan, ObjectId service);

// read_back.c: a step that looks whether every object of a part is there.
StepCall read_back;

// statefulset.c: a step that lets a StatefulSet's successor find its pods.
StepCall relabel_pods;
