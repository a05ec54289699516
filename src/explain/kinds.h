// The explainers, and what they share. explain/inquiry.h says how to add one.
#pragma once

#include "explain/inquiry.h"
#include "kube/reference.h"

typedef void Explainer(Inquiry *inquiry, const Object *object);

Explainer explain_subscription;
Explainer explain_install_plan;
Explainer explain_catalog_source;
Explainer explain_operator_version;
Explainer explain_extension;
Explainer explain_deployment;
Explainer explain_replica_set;
Explainer explain_stateful_set;
Explainer explain_daemon_set;
Explainer explain_job;
Explainer explain_cron_job;
Explainer explain_pod;
Explainer explain_claim;
Explainer explain_volume;
Explainer explain_service;
Explainer explain_ingress;
Explainer explain_autoscaler;
Explainer explain_api_service;
Explainer explain_webhooks;
Explainer explain_node;
Explainer explain_cluster;
Explainer explain_pool;
Explainer explain_machine;

// Any custom resource, by its conditions. An explainer of one kind may fall back on it.
Explainer explain_resource;

// Calls the object's explainer. Use inquiry_follow.
Explainer explain_object;

// Follows everything in a namespace, or in the cluster where it is empty.
void explain_survey(Inquiry *inquiry, Text namespace);

// A scope for each kind that may have objects in the namespace, or anywhere if that is empty.
ObjectIds explain_all_kinds(Inquiry *inquiry, Text namespace);

// Follows those of the scope that are being deleted.
void explain_deletions(Inquiry *inquiry, ObjectId scope);

// Each of the following is about the present object, and says whether it found a cause.

// It is being deleted, and something holds it.
bool explain_deletion(Inquiry *inquiry, const Object *object);

// Its observedGeneration is behind.
bool explain_stall(Inquiry *inquiry, const Object *object);

// It names something that does not exist, among `kinds` (as in object_is).
bool explain_missing(Inquiry *inquiry, const Object *object, const char *kinds);

// The same, from the kubelet's or a controller's words, for where the target cannot be read.
bool explain_missing_by_message(Inquiry *inquiry, const Object *object, Text message);

// The API server refused what a controller wrote for it, with these words: quota, admission, a webhook, RBAC.
bool explain_refusal(Inquiry *inquiry, const Object *object, Text message, Milliseconds tried);

#define DENIAL "forbidden: User"

// The text has the API server's "forbidden: User ... cannot ...". `blame` gives the outlook and the key.
Finding *explain_forbidden(Inquiry *inquiry, Text text, Blame blame);

// The same, near the end of a log, and of the present log of any container of a pod.
Finding *explain_forbidden_log(Inquiry *inquiry, Text log, Blame blame);
bool explain_forbidden_pod(Inquiry *inquiry, const Object *pod, Blame blame);

// The claim needs a volume now, and has none.
void explain_unbound(Inquiry *inquiry, const Object *claim);

// The scheduler's words without the part about preemption, which says the same again.
Text scheduling_verdict(Text message);

// The pod has no node.
bool explain_scheduling(Inquiry *inquiry, const Object *pod);

// A container waits with this status, for its image.
bool explain_image(Inquiry *inquiry, const Object *pod, const Value *status);

// The same, from the words of an event whose pod is gone. Here the present object is the failed Job.
bool explain_lost_pull(Inquiry *inquiry, const Object *job, Text message);

// A container has ended or keeps ending. `job` is the failed Job that this is the last try of, or NULL.
bool explain_exit(Inquiry *inquiry, const Object *pod, const Value *status, const Object *job);

// Why the last pod of a failed Job ended. Here the present object is the Job.
bool explain_last_try(Inquiry *inquiry, const Object *pod, const Object *job);

// A container runs, and is not ready.
bool explain_running(Inquiry *inquiry, const Object *pod, const Value *status);

// Follows the pods behind a Service. Where that finds no cause, `*state` ends the sentence "the Service ...",
// and is NULL if it has ready endpoints or that is not known.
Causes explain_backend(Inquiry *inquiry, ObjectId id, const char **state);

// Blames a Service that something needs, if it selects no pod. `state` is from explain_backend.
Causes explain_empty_service(Inquiry *inquiry, const Object *service, const char *state);

// Adds evidence where the line names a host that cannot be resolved because there is no such Service.
void explain_unknown_host(Inquiry *inquiry, Finding *finding, const Object *pod, Text line);

// Follows the Service that a line of a log cannot reach.
bool explain_dependency(Inquiry *inquiry, const Object *pod, Text line);

// The pod of the controller that is in charge of the object, where it can be told; else NULL.
const Object *controller_pod(Inquiry *inquiry, const Object *object);

// Since its spec last changed, as far as managedFields tell; else since it was created.
Milliseconds spec_age(const Inquiry *inquiry, const Object *object);

// Follows a controller's pod (may be NULL), and looks for a refusal in its log. `symptom` is added to what
// is found.
bool explain_controller(Inquiry *inquiry, const Object *pod, const char *symptom);

// Blames the present object's controller, or whatever ails its pod. `fault` says what it has not done.
void explain_silent_controller(Inquiry *inquiry, const Object *object, const char *fault);
