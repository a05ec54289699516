#include "explain/container.h"
#include "explain/events.h"
#include "explain/kinds.h"
#include "explain/phrases.h"

typedef struct PullFault {
    const char *phrases; // in lower case
    const char *verdict;
    Outlook outlook;
    const char *fix;
} PullFault;

// The first that matches counts. The words are containerd's, CRI-O's and Docker's. An answer that is not
// clearly "no such image" stays open, since a wrong guess would roll back a good upgrade.
static const PullFault pull_faults[] = {
    {"invalidimagename", "is not a valid image name", OUTLOOK_FINAL,
     "correct the name; an empty or upper-case part is the usual fault"},
    {"errimageneverpull", "is not on the node, and imagePullPolicy is Never", OUTLOOK_FINAL,
     "load the image onto every node, or change imagePullPolicy"},
    {"no match for platform|no matching manifest|no image found in",
     "is not built for the node's architecture or platform", OUTLOOK_FINAL,
     "publish it for that platform too, or keep the pod to other nodes with a nodeSelector on "
     "kubernetes.io/arch"},
    {"toomanyrequests|too many requests|qps exceeded|rate limit", "is held up by a rate limit", OUTLOOK_OPEN,
     "wait, log in to the registry with a pull secret, or use a mirror"},
    {"unauthorized|authorization failed|access denied|denied:|403 forbidden|authentication required|"
     "no basic auth|failed to authorize",
     "cannot be pulled: the node is not authorised, or the repository does not exist", OUTLOOK_OPEN,
     "check the name, and give the pod or its ServiceAccount an imagePullSecret for this registry"},
    {"x509:|tls:|http response to https", "cannot be pulled: the node does not trust the registry's TLS",
     OUTLOOK_OPEN, "give the nodes the registry's CA, or correct its certificate"},
    {"dial tcp|no such host|connection refused|connection reset|timeout|unreachable|deadline exceeded|"
     "no route to host|service unavailable|bad gateway",
     "cannot be pulled: its registry is unreachable", OUTLOOK_OPEN,
     "check the registry's name and that nodes can reach it; with no internet, mirror the image"},
    {"no space left", "cannot be pulled: the node's disk is full", OUTLOOK_OPEN, "free disk on the node"},
    {"not found|manifest unknown|name unknown", "does not exist: its registry says not found", OUTLOOK_FINAL,
     "correct the name or tag, or push the image to the registry"},
};

static const PullFault unknown_fault = {
    "", "cannot be pulled", OUTLOOK_OPEN,
    "check the image's name, its registry and the pod's imagePullSecrets"};

static const PullFault *classify(Arena *arena, Text reason, Text message, Text image) {
    // The image's own name may hold any word.
    Text rest = image.length ? text_replace(arena, message, image, TEXT("")) : message;
    Text words = text_lower(arena, text_format(arena, "%.*s %.*s", TEXT_ARG(reason), TEXT_ARG(rest)));
    for (size_t index = 0; index < COUNT_OF(pull_faults); index++) {
        if (has_phrase(words, pull_faults[index].phrases)) {
            return &pull_faults[index];
        }
    }
    return &unknown_fault;
}

static void add_missing_secrets(Inquiry *inquiry, Finding *finding, const Object *pod) {
    const Value *secrets = value_at(pod->value, "spec.imagePullSecrets");
    for (size_t index = 0; index < value_length(secrets); index++) {
        ObjectId id =
            OBJECT_ID("", "Secret", pod->id.namespace, value_text_at(secrets->items[index], "name"));
        if (inquiry_lacks(inquiry, id)) {
            finding_add_evidence(finding, "its pull secret, %s, does not exist", inquiry_name(inquiry, id));
        }
    }
}

static Blame blame_for(Inquiry *inquiry, Text image, Outlook outlook) {
    return (Blame){"image-unavailable", outlook, inquiry_format(inquiry, "image %.*s", TEXT_ARG(image))};
}

static Finding *blame_image(Inquiry *inquiry, const Object *object, Text image, const PullFault *fault,
                            Blame blame) {
    Finding *finding = inquiry_blame(inquiry, blame, "image %s of %s %s", inquiry_quote(inquiry, image),
                                     inquiry_name(inquiry, workload_of(object)), fault->verdict);
    finding_set_fix(finding, "%s", fault->fix);
    return finding;
}

bool explain_lost_pull(Inquiry *inquiry, const Object *job, Text message) {
    Text image = phrase_between(message, "Failed to pull image \"", "\"");
    if (!image.length) {
        return false;
    }
    const PullFault *fault = classify(inquiry->arena, TEXT(""), message, image);
    Finding *finding = blame_image(inquiry, job, image, fault, blame_for(inquiry, image, OUTLOOK_FINAL));
    finding_add_evidence(finding, "event Failed: %s", inquiry_quote(inquiry, message));
    return true;
}

bool explain_image(Inquiry *inquiry, const Object *pod, const Value *status) {
    Text reason = value_text_at(status, "state.waiting.reason");
    if (!text_among(reason, "ErrImagePull ImagePullBackOff InvalidImageName ErrImageNeverPull "
                            "ImageInspectError RegistryUnavailable SignatureValidationFailed")) {
        return false;
    }
    Text name = value_text_at(status, "name");
    Text image = text_or(value_text_at(container_spec(pod, name), "image"), value_text_at(status, "image"));
    Text message = value_text_at(status, "state.waiting.message");
    const Value *event = text_is(reason, "ErrImageNeverPull")
                             ? event_of_container(inquiry, pod, name, "ErrImageNeverPull", "")
                             : event_of_container(inquiry, pod, name, "Failed", "Failed to pull image");
    // An older kubelet forgets the reason while it backs off.
    if (event && text_is(reason, "ImagePullBackOff") && text_ends_with(message, TEXT("\""))) {
        message = event_message(event);
    }
    const PullFault *fault = classify(inquiry->arena, reason, message, image);
    Blame blame = blame_for(inquiry, image, fault->outlook);
    if (!text_is(reason, "InvalidImageName")) {
        // An event has the second in which a pull ended, which may be before a user pushed the image.
        Milliseconds created = time_parse(value_text_at(pod->value, "metadata.creationTimestamp"));
        Milliseconds failed = event_time(event) - SECONDS(1);
        blame.tried = failed > created ? failed : created;
    }
    if (inquiry_folds(inquiry, blame)) {
        return true;
    }
    Finding *finding = blame_image(inquiry, pod, image, fault, blame);
    finding_add_evidence(finding, "container %s: %s: %s", inquiry_quote(inquiry, name),
                         inquiry_quote(inquiry, reason), inquiry_quote(inquiry, message));
    add_missing_secrets(inquiry, finding, pod);
    return true;
}
