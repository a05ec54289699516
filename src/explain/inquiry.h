// What an explainer works with. To explain a new kind, write a file with
//
//     void explain_widget(Inquiry *inquiry, const Object *widget)
//
// declare it in explain/kinds.h and add its line to the table in explain/kinds.c. It is called for every such
// object, ready or not, and does nothing for one that is well. It reads through the functions below, which
// also see to it that what it asks for is fetched; it must expect empty answers until then, and from a
// partial capture. It either follows another object or blames this one. If it does neither and the object
// is not ready by kube/health.h, the inquiry reports what was looked at.
#pragma once

#include "explain/explain.h"

typedef struct Link Link;

typedef struct Inquiry {
    Arena *arena;
    const Snapshot *snapshot;
    const Redactor *redactor;
    const Question *question;
    Milliseconds now;

    Explanation result;
    Link *step; // the object being explained
    Table steps;
    Table causes;
    Table wanted;
    Table lists;
    Table indexes;
    Table kinds;
    Table sampled; // the workloads of which a healthy pod's log was asked for
} Inquiry;

// Reading.

Object *inquiry_get(Inquiry *inquiry, ObjectId id);

// Known not to exist, as opposed to not read.
bool inquiry_lacks(Inquiry *inquiry, ObjectId id);

#define SCOPE(group, kind, namespace) OBJECT_ID(group, kind, namespace, TEXT(""))

// In the order of their names. An empty namespace is all. This list and inquiry_find's are shared: read only.
Objects inquiry_list(Inquiry *inquiry, ObjectId scope);

// Whether inquiry_list gives all that there are.
bool inquiry_knows_all(Inquiry *inquiry, ObjectId scope);

// Those of the scope that have the string `wanted` at `pattern` (as in value_select), through an index.
Objects inquiry_find(Inquiry *inquiry, ObjectId scope, const char *pattern, Text wanted);

// Those of the scope that name `owner` among their owners.
Objects inquiry_owned(Inquiry *inquiry, const Object *owner, ObjectId scope);

// The pods on a node that take up room, of whatever namespace. False where they are not all known.
bool inquiry_node_pods(Inquiry *inquiry, Text node, Objects *pods);

// Not yet redacted: quote its lines with inquiry_quote. Empty where there is none.
Text inquiry_log(Inquiry *inquiry, LogId id);

void inquiry_want(Inquiry *inquiry, Want want);

// Milliseconds since the time at `path`; 0 where there is none.
Milliseconds inquiry_age(const Inquiry *inquiry, const Value *value, const char *path);

// Concluding.

// Explains `object` (may be NULL) as what the present one waits for, and gives the causes found below it.
// Each object is explained once, however often it is followed.
Causes inquiry_follow(Inquiry *inquiry, const Object *object);
Causes inquiry_follow_all(Inquiry *inquiry, const Objects *objects);

// Makes `object` the present one, as a link of the chain, without calling its explainer.
void inquiry_enter(Inquiry *inquiry, const Object *object);
Causes inquiry_leave(Inquiry *inquiry);

const Object *inquiry_present(const Inquiry *inquiry);

// The causes found so far for the present object.
Causes inquiry_found(const Inquiry *inquiry);

// Whether the present object is itself one that the user named.
bool inquiry_is_asked(const Inquiry *inquiry);

// Whether one of them is a fault, and not just a wait.
bool causes_are_known(Causes causes);

// Adds a line of evidence to each, to say how it shows further up the chain.
void causes_add_symptom(Causes causes, const char *symptom);

typedef struct Blame {
    const char *rule;
    Outlook outlook;
    // Faults with one key are one cause. NULL is the rule and the present object, or a pod's workload.
    const char *key;
    Milliseconds tried;
    bool mild;   // a warning
    bool benign; // a note: all goes as it should, but is not over
} Blame;

// Reports a cause at the present object. The caller adds the evidence and the fix; where the cause is
// already known, the finding that it gets for that is thrown away.
PRINTF_LIKE(3) Finding *inquiry_blame(Inquiry *inquiry, Blame blame, const char *format, ...);

// Counts the present object under the cause with this key, if there is one: it saves gathering evidence.
bool inquiry_folds(Inquiry *inquiry, Blame blame);

// Wording. All give terminated strings.

PRINTF_LIKE(2) const char *inquiry_format(Inquiry *inquiry, const char *format, ...);

// Text from the cluster as one short line with no secret in it.
const char *inquiry_quote(Inquiry *inquiry, Text text);
const char *inquiry_quote_at(Inquiry *inquiry, const Value *value, const char *path);

// "Deployment shop/web".
const char *inquiry_name(Inquiry *inquiry, ObjectId id);

// "deployment/web -n shop", for a suggested command.
const char *inquiry_argument(Inquiry *inquiry, ObjectId id);

const char *inquiry_duration(Inquiry *inquiry, Milliseconds duration);

// ": did you mean NAME?" for the nearest name of the same kind and namespace, or "".
const char *inquiry_suggest(Inquiry *inquiry, ObjectId missing);

// "a, b, c and 7 more".
const char *inquiry_some(Inquiry *inquiry, const Texts *texts);

// What users know a pod or ReplicaSet by: its Deployment, Job or other controller, or else itself.
ObjectId workload_of(const Object *object);
